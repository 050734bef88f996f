package advisor

import (
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/describe"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// A definition does not say what its columns mean, so these rules read their types and names. Where in doubt, they are silent.
var (
	bucketWords = []string{
		"bucket", "shard", "partition", "period", "window", "slot", "interval", "epoch", "time", "ts", "timestamp", "dt",
		"date", "minute", "hour", "day", "week", "month", "quarter", "year", "ymd", "yyyymm", "yyyymmdd", "ddmmyy",
	}
	instantWords  = []string{"ts", "time", "timestamp", "at", "millis", "micros"}
	fewValueWords = []string{"year", "status", "gender", "weekday"}
	// seriesWords name what keeps coming, and count inside other words too.
	seriesWords = []string{
		"event", "message", "msg", "comment", "post", "tweet", "notification", "activity", "log", "entry", "reading",
		"order", "payment", "transaction", "time",
	}
)

func wordsOf(column *schema.Column) []string { return strings.Split(strings.ToLower(column.Name), "_") }

func endsInOneOf(column *schema.Column, endings []string) bool {
	words := wordsOf(column)
	return slices.Contains(endings, words[len(words)-1])
}

// isInstant reports whether a column holds moments, of which there is no end.
func isInstant(column *schema.Column) bool {
	kind := column.Type.Kind
	return kind == value.KindTimestamp || kind == value.KindTimeUUID && !identifiesThing(column) ||
		kind == value.KindBigint && endsInOneOf(column, instantWords)
}

// identifiesThing reports whether a column is named as the ID of something that is no series, such as schedule_id. Some
// applications make every ID a timeuuid.
func identifiesThing(column *schema.Column) bool {
	thing, isID := strings.CutSuffix(strings.ToLower(column.Name), "id")
	return isID && thing != "" && thing != "uu" &&
		!slices.ContainsFunc(seriesWords, func(word string) bool { return strings.Contains(thing, word) })
}

// isBucket reports whether a column of a partition key is there to cut a series into pieces.
func isBucket(column *schema.Column) bool {
	// A long word counts inside another too, as in timebucket or yearmonth.
	const longWord = 5
	name, words := strings.ToLower(column.Name), wordsOf(column)
	return column.Type.Kind == value.KindDate || column.Type.Kind == value.KindTimestamp ||
		slices.ContainsFunc(bucketWords, func(word string) bool {
			return slices.Contains(words, word) || len(word) >= longWord && strings.Contains(name, word)
		})
}

func isBucketed(partitionKey []*schema.Column) bool {
	last := partitionKey[len(partitionKey)-1]
	isNumber := last.Type.IsNumeric() && !strings.HasSuffix(strings.ToLower(last.Name), "id")
	return slices.ContainsFunc(partitionKey, isBucket) || len(partitionKey) > 1 && isNumber
}

// timeColumn returns the clustering column that makes a partition a series in time, or nil. A date alone gives too few
// rows to matter, and a time after an ID only tells apart the rows of one thing.
func timeColumn(clustering []*schema.Column) *schema.Column {
	if len(clustering) == 0 {
		return nil
	}
	first, last := clustering[0], clustering[len(clustering)-1]
	isID := func(column *schema.Column) bool {
		return column.Type.Kind == value.KindUUID || strings.HasSuffix(strings.ToLower(column.Name), "id")
	}
	switch {
	case isInstant(first) || first.Type.Kind == value.KindDate && len(clustering) > 1:
		return first
	case isInstant(last) && !slices.ContainsFunc(clustering, isID):
		return last
	default:
		return nil
	}
}

// growsForEver reports whether only a TTL on each write can bound the table's partitions. A view follows its base table.
func growsForEver(table *schema.Table) bool {
	return table.View == nil && table.Options.DefaultTTL == 0 &&
		timeColumn(table.Clustering) != nil && !isBucketed(table.PartitionKey)
}

func hasFewValues(column *schema.Column) bool {
	return column.Type.Kind == value.KindBoolean || endsInOneOf(column, fewValueWords) ||
		column.Type.Kind == value.KindTinyint && !isBucket(column)
}

func allHaveFewValues(columns []*schema.Column) bool {
	return !slices.ContainsFunc(columns, func(column *schema.Column) bool { return !hasFewValues(column) })
}

// hasFewPartitions reports whether any number of rows must share a handful of partitions.
func hasFewPartitions(table *schema.Table) bool {
	return len(table.Clustering) > 0 && allHaveFewValues(table.PartitionKey)
}

// tableFinding names the table by its key alone, so that the finding outlasts an ALTER.
func tableFinding(rule Rule, table *schema.Table, problem string, remedy *design) Finding {
	head := "CREATE TABLE " + table.QuotedName() + " (..., " + describe.PrimaryKey(table) + ")"
	return newFinding(rule, table, head, problem, remedy.definition())
}

func unboundedFinding(keyspace *schema.Keyspace, table *schema.Table) Finding {
	remedy := designLike(keyspace, table)
	bucket := remedy.addTimeBucket()
	remedy.suffix = "_by_" + bucket.Name
	alternative := "If old rows may go, set default_time_to_live, or write them with a TTL. Otherwise add"
	if table.HasCounters() {
		alternative = "Add"
	}
	return tableFinding(UnboundedPartition, table, "Rows are clustered by "+timeColumn(table.Clustering).QuotedName()+
		", with neither a bucket in the partition key nor a TTL, so a partition grows for ever. Past 100 MB, its reads, "+
		"compaction and repair all slow down. "+alternative+" a span of time to the key, short enough to keep a "+
		"partition under that size:", remedy)
}

func fewPartitionsFinding(keyspace *schema.Keyspace, table *schema.Table) Finding {
	return tableFinding(SkewedPartitions, table, "The partition key, "+schema.QuotedNames(table.PartitionKey)+", has few values. "+
		"All the rows will sit in a few huge partitions on a few nodes, however many nodes there are. Choose a key with "+
		"many values, or add a shard. "+shardUse, sharded(keyspace, table))
}

const shardUse = "Write each row to the shard that a hash of its key gives, say one of 16, and read the shards concurrently:"

func sharded(keyspace *schema.Keyspace, table *schema.Table) *design {
	remedy := designLike(keyspace, table)
	remedy.suffix = "_sharded"
	remedy.addShard()
	return remedy
}
