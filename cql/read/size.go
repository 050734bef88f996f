package read

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/failure"
)

// maxNamedTokens bounds the message about a long IN list.
const maxNamedTokens = 100

// valueBytes is the size of the finished rows as Cassandra counts it, which leaves out the lengths of the values.
func (x *run) valueBytes() int {
	perRow := len(x.selectors)
	if x.JSON {
		perRow = 1
	}
	return len(x.result.Cells) - x.result.RowCount*perRow*lengthBytes
}

// refuseIfTooLarge comes before a further row, and not after the last, so that any row can be read by itself.
func (x *run) refuseIfTooLarge() error {
	limits := x.request.Settings.ReadSize
	if limits == nil || x.valueBytes() <= limits.Fail {
		return nil
	}
	message, address := x.describeExcess("failure", limits.Fail), x.request.Address
	x.result.Warnings = append(x.result.Warnings, message)
	return &failure.Error{
		Kind: failure.ReadFailure, Message: "Operation failed - " + message + ": READ_SIZE from /" + address.String(),
		Replicas: failure.Replicas{
			Consistency: uint16(x.request.Consistency), Required: 1, DataPresent: true,
			Failed: []failure.ReplicaFailure{{Address: address, Reason: failure.ReasonReadSize}},
		},
	}
}

func (x *run) warnIfLarge() {
	if limits := x.request.Settings.ReadSize; limits != nil && x.valueBytes() > limits.Warn {
		x.result.Warnings = append(x.result.Warnings, x.describeExcess("warning", limits.Warn))
	}
}

// awaitsThreshold keeps a page open past MaxPageBytes, since ending it there would hide a threshold that Cassandra's page meets.
func (x *run) awaitsThreshold() bool {
	limits := x.request.Settings.ReadSize
	if limits == nil || len(x.result.Cells) > MaxResultBytes/2 {
		return false
	}
	isAhead := func(threshold int) bool { return threshold != math.MaxInt && x.valueBytes() <= threshold }
	return isAhead(limits.Warn) || isAhead(limits.Fail)
}

func (x *run) describeExcess(kind string, threshold int) string {
	message := fmt.Sprintf("Read on table %s has exceeded the size %s threshold of %s bytes",
		x.Table.QuotedName(), kind, humanize.Comma(int64(threshold)))
	if x.hides(x.Table.PartitionKey) { // a masked key could be worked back from its token
		return message
	}
	return message + " with " + x.describeTokens()
}

func (x *run) describeTokens() string {
	if q := &x.query; q.IsRange {
		after, last, end := max(q.First, mutation.MinToken+1)-1, q.Last, "]"
		if last == mutation.MaxToken { // Cassandra's ring ends where it begins
			last = mutation.MinToken
		}
		if after == last {
			end = ")"
		}
		return fmt.Sprintf("token range: (%d, %d%s", after, last, end)
	}
	var tokens []string
	for _, key := range x.keys[:min(len(x.keys), maxNamedTokens)] {
		tokens = append(tokens, strconv.FormatInt(int64(key.Token), 10))
	}
	if len(tokens) == 1 {
		return "token: " + tokens[0]
	}
	return "tokens: [" + strings.Join(tokens, ", ") + "]"
}
