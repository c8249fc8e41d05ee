-- ART's samples have a new encoding, and the stored ones stay as they are. A digest is now of a
-- sample's new bytes, however it is stored, so the daemon's next start measures them all again.
UPDATE members SET sizes = NULL WHERE sizes IS NOT NULL;
UPDATE device_builds SET votes = 0, items = 0, digest = 0;
