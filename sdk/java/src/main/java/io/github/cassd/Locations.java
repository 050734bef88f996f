package io.github.cassd;

import java.io.IOException;
import java.net.JarURLConnection;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Turns paths and {@code classpath:} names into paths that the server can read. Closing it removes any copies. */
final class Locations implements AutoCloseable {
  private static final String CLASSPATH = "classpath:";

  private final List<Path> temporary = new ArrayList<>();

  /** A folder that several entries of the classpath have is merged, as Flyway does it. Of two files, the first wins. */
  String resolve(String location) throws IOException, URISyntaxException {
    if (!location.startsWith(CLASSPATH)) {
      return Path.of(location).toAbsolutePath().toString();
    }
    String name = location.substring(CLASSPATH.length()).replaceAll("^/+|/+$", "");
    List<URL> found = Collections.list(Thread.currentThread().getContextClassLoader().getResources(name));
    if (name.isEmpty() || found.isEmpty()) {
      throw new CassdException("There is no file or folder named '" + name + "' on the classpath.");
    }
    if (found.size() == 1 && found.get(0).getProtocol().equals("file")) {
      return Path.of(found.get(0).toURI()).toString();
    }
    Path folder = Files.createTempDirectory("cassd");
    temporary.add(folder);
    Path copy = folder.resolve(Path.of(name).getFileName());
    for (URL url : found) {
      if (url.openConnection() instanceof JarURLConnection entry) {
        try (FileSystem jar = FileSystems.newFileSystem(Path.of(entry.getJarFileURL().toURI()))) {
          copyMissing(jar.getPath(entry.getEntryName()), copy);
        }
      } else {
        copyMissing(Path.of(url.toURI()), copy);
      }
    }
    return copy.toString();
  }

  private static void copyMissing(Path from, Path to) throws IOException {
    try (Stream<Path> tree = Files.walk(from)) {
      for (Path source : tree.toList()) {
        Path target = to.resolve(from.relativize(source).toString());
        if (!Files.exists(target)) {
          Files.copy(source, target);
        }
      }
    }
  }

  @Override
  public void close() throws IOException {
    for (Path folder : temporary) {
      try (Stream<Path> tree = Files.walk(folder)) {
        for (Path path : tree.sorted(Comparator.reverseOrder()).toList()) {
          Files.delete(path);
        }
      }
    }
  }
}
