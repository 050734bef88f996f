package io.github.cassd;

import com.datastax.oss.driver.api.core.CqlSessionBuilder;
import com.datastax.oss.driver.api.core.config.ProgrammaticDriverConfigLoaderBuilder;

/** Changes the session that {@link Cassd} injects. */
public interface SessionCustomizer {
  /** Sets the driver's options, such as its retry policy, on top of application.conf. */
  default void configure(ProgrammaticDriverConfigLoaderBuilder config) {}

  /** Sets what is not an option, such as codecs and listeners. */
  default void customize(CqlSessionBuilder session) {}
}
