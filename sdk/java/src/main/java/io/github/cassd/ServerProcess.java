package io.github.cassd;

import com.datastax.oss.driver.api.core.CqlSession;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigFactory;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Reader;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** A running cassd. It ends when its standard input closes, so it cannot outlive the JVM. */
final class ServerProcess {
  private static final int LOG_CHARACTERS = 64 * 1024;
  private static final int ANSWER_MINUTES = 5;
  private static final int EXIT_SECONDS = 5;

  private final Process process;
  private final StringBuilder log = new StringBuilder();
  private final Thread logReader;
  /** The lines of standard output, and then an empty value. */
  private final BlockingQueue<Optional<String>> output = new LinkedBlockingQueue<>();
  private final Config ready;

  /** Returns when queries will be answered. */
  static ServerProcess start(List<String> modeFlags, CassdOptions options) {
    try (Locations locations = new Locations()) {
      List<String> command = new ArrayList<>();
      command.add(Binary.path());
      command.addAll(modeFlags);
      command.addAll(List.of("--listen", "127.0.0.1:0", "--test-controls", "--ready-file", "-", "--exit-with-stdin"));
      if (!options.init.isEmpty()) {
        command.addAll(List.of("--init", locations.resolve(options.init)));
      }
      if (!options.config.isEmpty()) {
        command.addAll(List.of("--config", locations.resolve(options.config)));
      }
      if (options.auth) {
        command.add("--auth");
      }
      command.addAll(options.args);
      return new ServerProcess(command);
    } catch (IOException | URISyntaxException e) {
      throw new CassdException("cassd did not start: " + e, e);
    }
  }

  private ServerProcess(List<String> command) throws IOException {
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().keySet().removeIf(name -> name.startsWith("CASSD_") || name.startsWith("CASSANDRA_"));
    process = builder.start();
    logReader = daemon("cassd-log", this::readLog);
    daemon("cassd-output", this::readOutput);
    // Loading the driver's first classes, and the logging library with them, fills the wait for the server.
    CqlSession.builder();
    String line = nextLine("cassd did not start");
    try {
      ready = ConfigFactory.parseString(line);
    } catch (ConfigException e) {
      kill();
      throw failure("cassd did not start, but printed: " + line, e);
    }
  }

  /** The object that --ready-file wrote. */
  Config ready() {
    return ready;
  }

  String log() {
    synchronized (log) {
      return log.toString();
    }
  }

  boolean isAlive() {
    return process.isAlive();
  }

  /** Sends a cluster one order, and waits until it has been carried out. */
  synchronized void order(String order) {
    String problem = "cassd did not carry out '" + order + "'";
    try {
      process.getOutputStream().write((order + "\n").getBytes(StandardCharsets.UTF_8));
      process.getOutputStream().flush();
    } catch (IOException e) {
      throw failure(problem, e);
    }
    for (String line = nextLine(problem); !line.equals("ok"); line = nextLine(problem)) {
      if (line.startsWith("error: ")) {
        throw new CassdException(problem + ": " + line.substring("error: ".length()));
      }
    }
  }

  /** Adds the exit status, if there is one, and the log to a problem. */
  CassdException failure(String problem, Throwable cause) {
    String status = "";
    try {
      // A connection breaks a moment before its process is seen to have ended.
      if (process.waitFor(200, TimeUnit.MILLISECONDS)) {
        logReader.join(1000);
        status = " It exited with status " + process.exitValue() + ".";
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return new CassdException(problem + "." + status + " Its log:\n" + log(), cause);
  }

  void close() {
    try {
      process.getOutputStream().close();
      process.waitFor(EXIT_SECONDS, TimeUnit.SECONDS);
    } catch (IOException e) {
      // The pipe is broken only if the process has gone already.
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    kill();
  }

  /** Unlike Process.destroy, this leaves the pipes open, so that the log is read to its end. */
  private void kill() {
    process.toHandle().destroyForcibly();
  }

  private String nextLine(String problem) {
    Optional<String> line;
    try {
      line = output.poll(ANSWER_MINUTES, TimeUnit.MINUTES);
    } catch (InterruptedException e) {
      kill();
      Thread.currentThread().interrupt();
      throw failure(problem + " before the thread was interrupted", e);
    }
    if (line == null) {
      kill();
      throw failure(problem + " within " + ANSWER_MINUTES + " minutes", null);
    }
    if (line.isEmpty()) {
      output.add(line);
      throw failure(problem, null);
    }
    return line.get();
  }

  private void readOutput() {
    try (BufferedReader reader = process.inputReader(StandardCharsets.UTF_8)) {
      for (String line = reader.readLine(); line != null; line = reader.readLine()) {
        output.add(Optional.of(line));
      }
    } catch (IOException e) {
      appendToLog("(standard output could not be read: " + e + ")\n");
    }
    output.add(Optional.empty());
  }

  private void readLog() {
    char[] buffer = new char[4096];
    try (Reader reader = process.errorReader(StandardCharsets.UTF_8)) {
      for (int n = reader.read(buffer); n >= 0; n = reader.read(buffer)) {
        appendToLog(new String(buffer, 0, n));
      }
    } catch (IOException e) {
      appendToLog("(the rest of the log could not be read: " + e + ")\n");
    }
  }

  private void appendToLog(String text) {
    synchronized (log) {
      log.append(text);
      log.delete(0, Math.max(0, log.length() - LOG_CHARACTERS));
    }
  }

  private static Thread daemon(String name, Runnable work) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }
}
