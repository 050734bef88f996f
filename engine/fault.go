package engine

import "fmt"

// Fault returns the error after which the store cannot be trusted with writes, such as a full disk, or nil.
func (s *Store) Fault() error { return s.fault.Err() }

// logged runs a write to Pebble's log, unless there has been a fault. Pebble answers a fatal error with a panic, which
// on most goroutines would end the process.
func (s *Store) logged(write func() error) (err error) {
	if err := s.refusal(); err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			_ = s.fault.Keep(fmt.Errorf("%v", cause))
			err = s.refusal()
		}
	}()
	return write()
}

// durable is logged for a write that must have reached the disk when it returns.
func (s *Store) durable(write func() error) error {
	if err := s.logged(write); err != nil {
		return err
	}
	return s.refusal()
}

func (s *Store) refusal() error {
	if fault := s.Fault(); fault != nil {
		return fmt.Errorf("the store takes no more writes until it is restarted: %w", fault)
	}
	return nil
}
