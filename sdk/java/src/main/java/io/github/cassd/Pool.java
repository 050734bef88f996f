package io.github.cassd;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import org.junit.jupiter.api.extension.ExtensionContext.Store.CloseableResource;

/** The servers that no class is using. Classes with the same options share one, unless they run at the same time. */
final class Pool implements CloseableResource, AutoCloseable {
  private static final int MAX_IDLE = 8;

  private record Idle(Cassd annotation, Database database) {}

  /** The most recently used comes first. */
  private final Deque<Idle> idle = new ArrayDeque<>();

  Lease lease(Cassd annotation) {
    Database found = take(annotation);
    Database database = found != null ? found : new Database(annotation, CassdOptions.of(annotation), annotation.keyspace(), List::of);
    try {
      Scope scope = database.root.enter();
      return new Lease(scope, null, database.session.standIn, () -> release(annotation, scope));
    } catch (RuntimeException e) {
      database.close();
      throw e;
    }
  }

  private void release(Cassd annotation, Scope scope) {
    try {
      scope.leave();
    } catch (RuntimeException e) {
      scope.database.close();
      throw e;
    }
    giveBack(new Idle(annotation, scope.database));
  }

  private synchronized Database take(Cassd annotation) {
    for (Iterator<Idle> all = idle.iterator(); all.hasNext();) {
      Idle next = all.next();
      if (next.annotation().equals(annotation) && next.database().server.process.isAlive()) {
        all.remove();
        return next.database();
      }
    }
    return null;
  }

  private synchronized void giveBack(Idle entry) {
    idle.addFirst(entry);
    if (idle.size() > MAX_IDLE) {
      idle.removeLast().database().close();
    }
  }

  @Override
  public synchronized void close() {
    idle.forEach(entry -> entry.database().close());
    idle.clear();
  }
}
