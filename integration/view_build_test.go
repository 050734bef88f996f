package integration

import (
	"testing"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/server/node"
)

func TestAViewIsNeverReadInPart(t *testing.T) {
	const partitions, rows = 30, 1000 // more than CREATE builds before it returns
	session := openKeyspace(t, startNode(t, node.Config{}).Addr())
	execute(t, session, "CREATE TABLE t (k int, c int, PRIMARY KEY (k, c))")
	for k := range partitions {
		batch := session.NewBatch(gocql.UnloggedBatch)
		for c := range rows {
			batch.Query("INSERT INTO t (k, c) VALUES (?, ?)", k, c)
		}
		must(t, session.ExecuteBatch(batch))
	}
	execute(t, session, "CREATE MATERIALIZED VIEW v AS SELECT * FROM t WHERE k IS NOT NULL AND c IS NOT NULL PRIMARY KEY (c, k)")
	same(t, countRows(t, session, "v WHERE c = 0"), partitions)
}
