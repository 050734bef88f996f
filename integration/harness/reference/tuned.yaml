# `cassandra start --tuned` adds these: the faster settings that Cassandra 5.0 recommends for new clusters.
memtable: {configurations: {default: {class_name: TrieMemtable}}}
memtable_allocation_type: offheap_objects
sstable: {selected_format: bti}
default_compaction: {class_name: UnifiedCompactionStrategy, parameters: {scaling_parameters: T4}}
commitlog_disk_access_mode: auto
paxos_variant: v2
