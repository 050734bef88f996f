package console

import (
	"slices"
	"time"

	"github.com/cassd/cassd/frontend/activity"
	"github.com/cassd/cassd/internal/measure"
)

// cost is what a statement took and touched.
type cost struct {
	Nanos      time.Duration `json:"nanos"`
	Scanned    int           `json:"scanned"`
	Tombstones int           `json:"tombstones"`
	Returned   int           `json:"returned"`
	Written    int           `json:"written"`
	Charge     float64       `json:"charge"`
}

func costOf(entry *activity.Entry) cost {
	work := &entry.Work
	return cost{
		Nanos: entry.Took, Scanned: work.Read.LiveRows, Tombstones: work.Read.Tombstones, Returned: entry.Returned,
		Written: work.RowsWritten, Charge: activity.Charge(work),
	}
}

type statement struct {
	cost
	Number     uint64 `json:"number"`
	EndedMilli int64  `json:"endedMilli"`
	Client     string `json:"client"`
	Role       string `json:"role"`
	Text       string `json:"text"`
	WasRun     bool   `json:"wasRun"`
	IsPrepared bool   `json:"isPrepared"`
	IsSystem   bool   `json:"isSystem"`
	BatchSize  int    `json:"batchSize"`
	Error      string `json:"error"`
}

type statementLog struct {
	Statements []statement `json:"statements"`
	IsSample   bool        `json:"isSample"`
	PerSecond  int         `json:"perSecond"`
}

func (k *call) statements(nothing) (statementLog, error) {
	entries, isSample := k.Activity.Latest()
	if !k.seesAll() {
		entries = slices.DeleteFunc(entries, func(entry activity.Entry) bool { return entry.RoleID != k.rights.RoleID() })
	}
	wall, now := time.Now(), measure.Now()
	return statementLog{IsSample: isSample, PerSecond: activity.PerSecond, Statements: listOf(entries, func(e activity.Entry) statement {
		client := "console"
		if e.Client.IsValid() {
			client = e.Client.String()
		}
		return statement{
			cost: costOf(&e), Number: e.Number, EndedMilli: wall.Add(time.Duration(e.Ended - now)).UnixMilli(), Client: client,
			Role: e.Role, Text: e.Text, WasRun: e.WasRun, IsPrepared: e.IsPrepared, IsSystem: e.IsSystem,
			BatchSize: e.BatchSize, Error: e.Error,
		}
	})}, nil
}
