-- What PostgreSQL needs after the shared migration of this number.

-- This is compact or compressed already.
ALTER TABLE contents ALTER content SET STORAGE EXTERNAL;
