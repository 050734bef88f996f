package value

import (
	"slices"
	"strings"
)

// QuoteIdentifier returns a name as CQL must spell it: bare where that reads back the same, else in double quotes.
// Cassandra's own output leaves true and false bare, though its parser takes them for constants.
func QuoteIdentifier(name string) string {
	if isBareIdentifier(name) && !slices.Contains(quotedWords, name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func isBareIdentifier(name string) bool {
	return name != "" && name[0] >= 'a' && name[0] <= 'z' &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

// ReservedWords can be names only when quoted. Spaces separate them.
const ReservedWords = "add allow alter and apply asc authorize batch begin by columnfamily create delete desc " +
	"describe drop entries execute from full grant if in index infinity insert into is keyspace limit materialized " +
	"modify nan norecursive not null of on or order primary rename revoke schema select set table to token " +
	"truncate unlogged update use using view where with"

var quotedWords = strings.Fields(ReservedWords + " true false")
