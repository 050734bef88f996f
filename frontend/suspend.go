package frontend

import (
	"errors"
	"net"
	"time"
)

// Suspend closes the listeners, answers the requests already read, and closes every connection, until Resume. Clients that
// outlast the drain are cut off. Calls of Suspend and Resume must not overlap.
func (s *Server) Suspend() error {
	s.mutex.Lock()
	err := s.closeListeners()
	s.suspended.Store(true)
	s.mutex.Unlock()

	open := s.openConnections()
	for _, c := range open {
		c.stopReading()
	}
	impatience := time.NewTimer(drainTimeout)
	defer impatience.Stop()
	for i, c := range open {
		select {
		case <-c.ended:
		case <-impatience.C:
			for _, late := range open[i:] {
				late.disconnect()
			}
			return err
		}
	}
	return err
}

// Resume has a suspended server own new listeners, and accept clients. secure stands for Config.TLSListener. It must not
// follow Close.
func (s *Server) Resume(main, secure net.Listener) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.listener, s.tlsListener = main, secure
	s.suspended.Store(false)
	s.Start()
}

// closeListeners does nothing if they are closed. The caller holds the mutex.
func (s *Server) closeListeners() error {
	if !s.IsServing() {
		return nil
	}
	if s.tlsListener == nil {
		return s.listener.Close()
	}
	return errors.Join(s.listener.Close(), s.tlsListener.Close())
}
