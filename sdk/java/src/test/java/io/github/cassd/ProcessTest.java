package io.github.cassd;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProcessTest {
  @TempDir Path folder;

  @Test
  void aServerThatCannotStartGivesItsLog() throws Exception {
    Path script = Files.writeString(folder.resolve("bad one.cql"), "CREATE TABLE nowhere.t (k int PRIMARY KEY);");
    assertThatThrownBy(() -> CassdServer.start(new CassdOptions().init(script.toString())))
        .hasMessageContainingAll("did not start", "bad one.cql", "nowhere");
    assertThatThrownBy(() -> CassdServer.start(new CassdOptions().init("classpath:absent"))).hasMessageContaining("'absent'");
  }

  @Test
  void testsFailWithTheCause() {
    assertThat(failure(BadFlag.class)).contains("did not start", "no-such-flag");
    assertThat(failure(Dies.class)).contains("status 137", "Its log");
    assertThat(failure(ClockOfACluster.class)).contains("no checkpoints or clock");
  }

  private static String failure(Class<?> tests) {
    return Runs.run(Map.of(), tests).getFailures().get(0).getException().getMessage();
  }

  @Cassd(args = "--no-such-flag")
  static class BadFlag {
    @Test
    void neverRuns() {}
  }

  @Cassd(args = {"--cluster-name", "doomed"})
  static class Dies {
    @Test
    void losesItsServer() {
      ProcessHandle.current().children()
          .filter(child -> child.info().commandLine().orElse("").contains("doomed"))
          .forEach(child -> {
            child.destroyForcibly();
            child.onExit().join();
          });
    }
  }

  @Cassd(nodes = 1)
  static class ClockOfACluster {
    @Test
    void neverRuns(CassdServer server) {}
  }

  @Test
  void killingTheJvmLeavesNoProcess() throws Exception {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    var jvm = new ProcessBuilder(java, "-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path"), Runner.class.getName());
    // The server would refuse to start if this reached it.
    jvm.environment().put("CASSD_INIT", folder.resolve("absent").toString());
    Process runner = jvm.redirectError(ProcessBuilder.Redirect.INHERIT).start();
    List<ProcessHandle> servers;
    try {
      assertThat(runner.inputReader().readLine()).isEqualTo("ready");
      servers = runner.children().toList();
    } finally {
      runner.destroyForcibly();
    }
    assertThat(servers).hasSize(2);
    for (ProcessHandle server : servers) {
      server.onExit().get(20, TimeUnit.SECONDS);
    }
  }

  static class Runner {
    public static void main(String[] args) throws Exception {
      CassdServer.launch(new CassdOptions());
      CassdCluster.start(new CassdOptions());
      System.out.println("ready");
      Thread.currentThread().join();
    }
  }

  @Test
  void migrationsInAJarAreMergedWithThoseBesideIt() throws Exception {
    Path jar = folder.resolve("two words.jar");
    try (FileSystem files = FileSystems.newFileSystem(jar, Map.of("create", "true"))) {
      Files.createDirectories(files.getPath("schema/later"));
      Files.writeString(files.getPath("schema/later/V2__seed.cql"), "INSERT INTO app.notes (id) VALUES (7);");
    }
    ClassLoader usual = Thread.currentThread().getContextClassLoader();
    try (var loader = new URLClassLoader(new URL[] {jar.toUri().toURL()}, usual)) {
      Thread.currentThread().setContextClassLoader(loader);
      try (CassdServer server = CassdServer.start(new CassdOptions().init("classpath:/schema/"))) {
        server.reset();
        assertThat(server.execute("SELECT id FROM app.notes").get(0).count(0)).isEqualTo(7);
      }
    } finally {
      Thread.currentThread().setContextClassLoader(usual);
    }
  }

  @Test
  void theBinaryIsUnpackedOnce() throws Exception {
    List<Path> raced = IntStream.range(0, 2).parallel().mapToObj(n -> unpack(folder)).distinct().toList();
    assertThat(raced).hasSize(1);
    Path binary = raced.get(0);
    assertThat(binary).isExecutable().startsWith(folder);
    assertThat(binary.getParent().toFile().list()).containsExactly("cassd");
    Object file = Files.getAttribute(binary, "fileKey");
    assertThat(Files.getAttribute(unpack(folder), "fileKey")).isEqualTo(file);

    Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxrwxrwx"));
    assertThat(unpack(folder)).isExecutable().isNotEqualTo(binary);
  }

  private static Path unpack(Path cache) {
    try {
      return Binary.unpack(cache);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
