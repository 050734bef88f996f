package io.github.cassd;

import java.util.concurrent.locks.ReentrantLock;

/**
 * The part of a run for which a class, a nested class or a test has a database.
 *
 * <p>A scope's children take turns. What the scope has written before the first of them, as in {@code @BeforeAll}, is saved
 * then, and restored after each. So between children the database is always in that state.
 */
final class Scope {
  final Database database;
  private final Scope parent;
  private final int depth;
  private final ReentrantLock turn = new ReentrantLock();
  private Database.State clean;

  /** Makes the outermost scope, which lasts as long as the database. */
  Scope(Database database) {
    this(database, null, 0);
  }

  private Scope(Database database, Scope parent, int depth) {
    this.database = database;
    this.parent = parent;
    this.depth = depth;
  }

  /** Waits for its turn, and returns a child, which the same thread must leave. */
  Scope enter() {
    if (turn.isHeldByCurrentThread()) {
      throw new CassdException("JUnit began this test inside another that has the same server. Use @Execution(SAME_THREAD).");
    }
    turn.lock();
    try {
      if (clean == null) {
        clean = database.save("cassd-clean-" + depth);
      }
    } catch (RuntimeException e) {
      turn.unlock();
      throw e;
    }
    return new Scope(database, this, depth + 1);
  }

  void leave() {
    try {
      // Spring closes a context that a test has marked as dirty, and its server with it.
      if (!database.server.isClosed()) {
        database.restore(parent.clean);
      }
    } finally {
      parent.turn.unlock();
    }
  }
}
