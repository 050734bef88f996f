package console

import (
	"errors"
	"strings"

	"github.com/cassd/cassd/compat/dump"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/failure"
)

const maxPartitionRows, maxPartitionBytes = 500, 4 << 20

var errTooLong = errors.New("the text is too long")

// boundedText refuses to grow past maxPartitionBytes.
type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxPartitionBytes {
		return 0, errTooLong
	}
	return b.text.Write(p)
}

// partition gives the start of one partition as a dump. It goes as text, so that the page can keep every digit of a number.
func (k *call) partition(name partitionName) (string, error) {
	table, err := k.findReadable(name.tableName, (*auth.Rights).CheckRawRead)
	if err != nil {
		return "", err
	}
	key, err := parseKey(table, name.Key)
	if err != nil {
		return "", err
	}
	for rows := maxPartitionRows; rows > 0; rows /= 4 {
		var out boundedText
		job := dump.Job{Table: table, Keys: []mutation.PartitionKey{key}, MaxRows: rows, StampsEachCell: true}
		if err := job.Write(k.ctx, &out, k.Ring.Store(), k.Clock.Now()); !errors.Is(err, errTooLong) {
			return out.text.String(), err
		}
	}
	return "", failure.Invalidf("The first row is over %d MiB, which is too much to draw: use cassd dump", maxPartitionBytes>>20)
}
