package operations

import (
	"strconv"

	"github.com/cassd/cassd/compat/nodetool"
)

// threadPoolStats shows no blocked task, since a client that sends too much is not read from. Messages between nodes are not
// counted, so their table has no rows.
func (r *run) threadPoolStats() error {
	rows, pools := [][]string{{"Pool Name", "Active", "Pending", "Completed", "Blocked", "All time blocked"}}, document{}
	count := func(figure int64) string { return strconv.FormatInt(figure, 10) }
	for _, pool := range r.Pools() {
		rows = append(rows, []string{pool.Name, count(pool.Active), count(pool.Pending), count(pool.Completed), "0", "0"})
		pools[pool.Name] = document{
			"ActiveTasks": pool.Active, "PendingTasks": pool.Pending, "CompletedTasks": pool.Completed,
			"CurrentlyBlockedTasks": 0, "TotalBlockedTasks": 0,
		}
	}
	if r.Has(nodetool.FormatOption) {
		return r.printDocument(document{"ThreadPools": pools, "DroppedMessage": document{}, "WaitLatencies": document{}})
	}
	r.printTable(rows)
	r.printf("\nLatencies waiting in queue (micros) per dropped message types\n")
	r.printf("Message type                      Dropped     50%%      95%%      99%%      Max\n")
	return nil
}
