package operations

import (
	"slices"
	"strings"

	"github.com/cassd/cassd/compat/nodetool"
)

// These commands tend what cassd does not have, or what it keeps current by itself. They check their arguments, and succeed.

func (r *run) doNothing() error { return nil }

func (r *run) checkTables() error {
	_, err := r.namedTables()
	return err
}

func (r *run) checkCacheSizes() error {
	if len(r.Args) != 3 {
		return nodetool.Usagef("%s requires a number for each of the key, row and counter caches", r.Command())
	}
	_, err := integers(r.Args)
	return err
}

func (r *run) checkTokenMetadata() error {
	r.printf("\n")
	return nil
}

func (r *run) printNotRunning() error {
	r.printRunning(false)
	return nil
}

func (r *run) printLogIsOff() error {
	r.printf("enabled false\n")
	return nil
}

func (r *run) reloadSSL() error {
	if r.HasTLS {
		return nodetool.Usagef("the command 'reloadssl' is not supported by cassd, which reads certificates only when it starts")
	}
	return nil
}

const operationKinds = "ANTICOMPACTION CLEANUP COMPACTION COUNTER_CACHE_SAVE FLUSH GARBAGE_COLLECT INDEX_BUILD INDEX_SUMMARY " +
	"KEY_CACHE_SAVE MAJOR_COMPACTION RELOCATE ROW_CACHE_SAVE SCRUB STREAM TOMBSTONE_COMPACTION UNKNOWN UPGRADE_SSTABLES VALIDATION " +
	"VERIFY VIEW_BUILD WRITE"

func (r *run) stopCompaction() error {
	if len(r.Args) > 0 && !slices.Contains(strings.Fields(operationKinds), r.Args[0]) {
		return nodetool.Usagef("compaction_type: can not convert %q to a OperationType", r.Args[0])
	}
	r.notef("cassd's background work is not stopped. To stop a compact, a cleanup or a repair, interrupt its nodetool.")
	return nil
}
