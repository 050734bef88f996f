package io.github.cassd;

import com.sun.security.auth.module.UnixSystem;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Locale;

/** Unpacks the jar's binary for this platform, once, into a folder of the user's cache that is named after its digest. */
final class Binary {
  private static final String OS = os();
  private static final boolean WINDOWS = OS.equals("windows");
  private static final String NAME = WINDOWS ? "cassd.exe" : "cassd";
  private static final int WRITABLE_BY_ALL = 0002;
  private static final int STICKY = 01000;

  private static Path unpacked;

  private Binary() {}

  static synchronized String path() throws IOException {
    String override = System.getenv("CASSD_BINARY");
    if (override != null && !override.isEmpty()) {
      return override;
    }
    if (unpacked == null) {
      unpacked = unpack(userCache());
    }
    return unpacked.toString();
  }

  static Path unpack(Path cache) throws IOException {
    String digest;
    try (InputStream in = carried("sha256")) {
      digest = new String(in.readAllBytes(), StandardCharsets.US_ASCII).strip();
    }
    try {
      return unpackInto(privateFolder(cache.resolve("cassd").resolve(digest)));
    } catch (IOException unusable) {
      // Containers often run with no home that can be written to.
      System.getLogger(Binary.class.getName()).log(System.Logger.Level.INFO, "Unpacking cassd for this run alone: " + unusable);
      Path folder = Files.createTempDirectory("cassd");
      folder.toFile().deleteOnExit();
      folder.resolve(NAME).toFile().deleteOnExit();
      return unpackInto(folder);
    }
  }

  /** The binary gets its name only when it is whole, so JVMs that race need no lock. */
  private static Path unpackInto(Path folder) throws IOException {
    Path binary = folder.resolve(NAME);
    if (Files.exists(binary)) {
      return binary;
    }
    Path partial = Files.createTempFile(folder, "unpacking", null);
    try {
      try (InputStream in = carried(NAME); FileOutputStream out = new FileOutputStream(partial.toFile())) {
        in.transferTo(out);
        out.getFD().sync();
      }
      if (!WINDOWS) {
        Files.setPosixFilePermissions(partial, PosixFilePermissions.fromString("r-x------"));
      }
      Files.move(partial, binary, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      // Windows cannot replace the copy that a quicker JVM is already running.
      if (!Files.exists(binary)) {
        throw e;
      }
    } finally {
      Files.deleteIfExists(partial);
    }
    return binary;
  }

  /** Makes the folder, and refuses it if another user could have put a program there. */
  private static Path privateFolder(Path folder) throws IOException {
    if (!folder.isAbsolute()) {
      throw new IOException("the user has no home folder");
    }
    if (WINDOWS) {
      return Files.createDirectories(folder);
    }
    Files.createDirectories(folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    Path real = folder.toRealPath();
    long user = new UnixSystem().getUid();
    for (Path step = real; step != null; step = step.getParent()) {
      int owner = (Integer) Files.getAttribute(step, "unix:uid");
      int mode = (Integer) Files.getAttribute(step, "unix:mode");
      boolean guardsItsEntries = (mode & STICKY) != 0 && !step.equals(real);
      if ((owner != user && owner != 0) || ((mode & WRITABLE_BY_ALL) != 0 && !guardsItsEntries)) {
        throw new IOException("other users can write to " + step);
      }
    }
    return real;
  }

  private static Path userCache() {
    String named = System.getenv(WINDOWS ? "LOCALAPPDATA" : "XDG_CACHE_HOME");
    if (named != null && !named.isEmpty()) {
      return Path.of(named);
    }
    return Path.of(System.getProperty("user.home"), OS.equals("darwin") ? "Library/Caches" : ".cache");
  }

  private static InputStream carried(String name) {
    String platform = OS + "_" + architecture();
    InputStream in = Binary.class.getResourceAsStream("bin/" + platform + "/" + name);
    if (in == null) {
      throw new CassdException("This jar carries no cassd for " + platform + ". Set CASSD_BINARY to the path of one.");
    }
    return in;
  }

  private static String os() {
    String name = System.getProperty("os.name").toLowerCase(Locale.ROOT);
    if (name.startsWith("windows")) {
      return "windows";
    }
    return name.startsWith("mac") ? "darwin" : name;
  }

  private static String architecture() {
    String name = System.getProperty("os.arch");
    return switch (name) {
      case "x86_64" -> "amd64";
      case "aarch64" -> "arm64";
      default -> name;
    };
  }
}
