package admin

import (
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/measure"
)

const (
	maxScrapes     = 8
	nanosPerSecond = 1e9
	// Latency buckets go up in steps of four, from 4 µs to 17 s. They are powers of two in nanoseconds, as measure's are.
	firstBucketBits, lastBucketBits = 12, 34
)

func (c Config) metricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{c}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		MaxRequestsInFlight: maxScrapes, ErrorLog: slog.NewLogLogger(c.Logger.Handler(), slog.LevelError),
	})
}

// collector reads the node's own counts at each scrape, so requests never touch Prometheus' client.
type collector struct{ Config }

// Describe sends nothing, since the tables come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

// scrape takes the metrics of one collection.
type scrape chan<- prometheus.Metric

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("cassd_"+name, help, labels, nil)
}

func (s scrape) gauge(name, help string, value int64) {
	s <- prometheus.MustNewConstMetric(describe(name, help), prometheus.GaugeValue, float64(value))
}

func (s scrape) counter(name, help string, value int64) {
	s <- prometheus.MustNewConstMetric(describe(name, help), prometheus.CounterValue, float64(value))
}

func (c collector) Collect(to chan<- prometheus.Metric) {
	metrics := scrape(to)
	var healthy int64
	if c.Subject.unhealthy() == "" {
		healthy = 1
	}
	metrics.gauge("healthy", "1 if queries will be answered, as /healthz says.", healthy)
	metrics.gauge("client_connections", "Open CQL connections.", int64(c.Connections()))

	metrics <- latency(describe("statement_duration_seconds", "Time to run a planned statement or batch."), c.Requests.Statements())
	errors := describe("request_errors_total", "Errors sent to CQL clients.", "kind")
	for kind := range failure.Kinds {
		metrics <- prometheus.MustNewConstMetric(errors, prometheus.CounterValue, float64(c.Requests.Errors(kind)), kind.String())
	}
	c.Subject.collect(metrics)
}

func (p Proxy) collect(metrics scrape) {
	up, all := p.Cluster.Nodes()
	metrics.gauge("proxy_nodes", "Nodes of the cluster behind the proxy.", int64(all))
	metrics.gauge("proxy_nodes_up", "Those of them that the proxy can reach.", int64(up))
}

func (n Node) collect(metrics scrape) {
	var up, down, hintBytes, moving int64
	for _, member := range n.Ring.Members() {
		if hintBytes += member.HintBytes; member.IsUp {
			up++
		} else {
			down++
		}
	}
	if n.Ring.State().Move != nil {
		moving = 1
	}
	metrics.gauge("ring_members_up", "Members of the ring that this node reaches, itself included.", up)
	metrics.gauge("ring_members_down", "Members that it does not reach.", down)
	metrics.gauge("ring_hint_bytes", "Size of the writes that this node holds for others.", hintBytes)
	metrics.gauge("ring_moving", "1 while a change of members or of replication moves data.", moving)

	reads := describe("table_read_duration_seconds", "Time to read a table's rows from this node's store.", "keyspace", "table")
	writes := describe("table_write_duration_seconds", "Time to store a change to a partition, before the log's sync.", "keyspace", "table")
	for _, keyspace := range n.Ring.State().Schema {
		for _, table := range keyspace.Tables {
			if usage := n.Ring.Usage(table); usage != nil {
				metrics <- latency(reads, usage.ReadNanos.Read(), keyspace.Name, table.Name)
				metrics <- latency(writes, usage.WriteNanos.Read(), keyspace.Name, table.Name)
			}
		}
	}

	store := n.Ring.Store().Statistics()
	metrics.gauge("storage_files", "Sorted files in use.", store.Files)
	metrics.gauge("storage_file_bytes", "Size of the sorted files in use.", store.FileBytes)
	metrics.gauge("storage_log_bytes", "Size of the writes that a start after a crash would replay.", store.LogBytes)
	metrics.gauge("storage_memtable_bytes", "Memory reserved for memtables.", store.MemtableBytes)
	metrics.gauge("storage_cache_bytes", "Size of the blocks in the cache.", store.CacheBytes)
	metrics.gauge("storage_compaction_debt_bytes", "Estimate of the bytes that wait to be compacted.", store.CompactionDebtBytes)
	metrics.counter("storage_cache_hits_total", "Blocks found in the cache.", store.CacheHits)
	metrics.counter("storage_cache_misses_total", "Blocks read from files.", store.CacheMisses)
	metrics.counter("storage_flushes_total", "Memtable flushes.", store.Flushes)
	metrics.counter("storage_compactions_total", "Compactions.", store.Compactions)
}

func latency(description *prometheus.Desc, counted *measure.Distribution, labels ...string) prometheus.Metric {
	buckets := map[float64]uint64{}
	for bound := int64(1) << firstBucketBits; bound <= 1<<lastBucketBits; bound *= 4 {
		buckets[float64(bound)/nanosPerSecond] = uint64(counted.UpTo(bound))
	}
	return prometheus.MustNewConstHistogram(description, uint64(counted.Count), float64(counted.Sum)/nanosPerSecond, buckets, labels...)
}
