package io.github.cassd;

/** Says that cassd could not start, has died, or has refused a control. */
public final class CassdException extends RuntimeException {
  private static final long serialVersionUID = 1;

  CassdException(String message) {
    super(message);
  }

  CassdException(String message, Throwable cause) {
    super(message, cause);
  }
}
