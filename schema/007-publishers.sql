-- Whether a publish token made the result. Such a token cannot displace the others.
ALTER TABLE results ADD COLUMN by_publisher INTEGER NOT NULL DEFAULT 0;
