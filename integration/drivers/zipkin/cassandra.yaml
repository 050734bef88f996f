sasi_indexes_enabled: true
