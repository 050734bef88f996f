# The shop's rows
SELECT key FROM system.local;
  SELECT key FROM system.local; SELECT
 key # it's odd
/* a
*/ ___
SELECT key FROM system.local; # never run
SHOW VERSION # nor this
SELECT "#" -- #
FROM system.local;
SELECT key FROM system.local;
# the end