package io.github.cassd;

/**
 * A modelling mistake that the advisor has seen.
 *
 * @param rule such as {@code full-scan}
 * @param statement the statement, with ? in the place of every value
 * @param advice what will happen at scale, and the remedy
 */
public record Finding(String rule, String keyspace, String table, String statement, String advice, long hits) {}
