package io.github.cassd;

import java.util.Arrays;
import java.util.Map;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs test classes from inside a test. Surefire leaves static nested classes alone, so they may fail. */
public final class Runs {
  public static final Map<String, String> PARALLEL = Map.of(
      "junit.jupiter.execution.parallel.enabled", "true",
      "junit.jupiter.execution.parallel.mode.default", "concurrent",
      "junit.jupiter.execution.parallel.config.strategy", "fixed",
      "junit.jupiter.execution.parallel.config.fixed.parallelism", "4");

  private Runs() {}

  public static TestExecutionSummary run(Map<String, String> settings, Class<?>... classes) {
    var listener = new SummaryGeneratingListener();
    var request = LauncherDiscoveryRequestBuilder.request()
        .selectors(Arrays.stream(classes).map(DiscoverySelectors::selectClass).toList())
        .configurationParameters(settings);
    LauncherFactory.create().execute(request.build(), listener);
    return listener.getSummary();
  }

  public static void requirePasses(long tests, TestExecutionSummary summary) {
    for (var failure : summary.getFailures()) {
      throw new AssertionError(failure.getTestIdentifier().getUniqueId(), failure.getException());
    }
    if (summary.getTestsSucceededCount() != tests) {
      throw new AssertionError(summary.getTestsSucceededCount() + " tests passed, not " + tests);
    }
  }
}
