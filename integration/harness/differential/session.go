package differential

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/cassd/cassd/integration/harness/probe"
)

// buildLimit bounds the wait for an index or a view to be built.
const buildLimit = time.Minute

// ownKeyspace stands in a statement for the keyspace in which the case runs.
const ownKeyspace = "$keyspace"

// session is one side's connection for one case.
type session struct {
	*Side
	keyspace string
	protocol int
	start    int32
	conn     *probe.Conn
	guarded  bool
	ordinary *probe.Conn // of a guarded case, in which conn is the superuser's
	answer   Answer      // to the last step
}

func newSessions(test *Case, keyspace string, sides ...*Side) (sessions []*session) {
	// The case's clock starts ahead of the real one, so that Cassandra's own flushes expire nothing early.
	start := int32(time.Now().Add(time.Hour).Unix())
	for _, side := range sides {
		sessions = append(sessions, &session{Side: side, keyspace: keyspace, protocol: test.Protocol, start: start, guarded: test.Guarded})
	}
	return sessions
}

func (s *session) open() (err error) {
	s.conn, err = probe.Dial(s.Address, s.protocol)
	if err != nil {
		return err
	}
	err = s.conn.Run("DROP KEYSPACE IF EXISTS "+s.keyspace,
		"CREATE KEYSPACE "+s.keyspace+" WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}", "USE "+s.keyspace)
	if err != nil || !s.guarded {
		return err
	}
	return s.openGuarded()
}

func (s *session) close() error {
	if s.conn == nil {
		return nil
	}
	defer s.conn.Close()
	return errors.Join(s.closeGuarded(), s.conn.Run("DROP KEYSPACE IF EXISTS "+s.keyspace))
}

func (s *session) restart() (err error) {
	s.conn.Close()
	s.Address = s.Restart()
	s.conn, err = probe.Dial(s.Address, s.protocol)
	if err != nil {
		return err
	}
	return s.conn.Run("USE " + s.keyspace)
}

func (s *session) do(step *Step, halfway bool) (err error) {
	if halfway && s.Restart != nil {
		if err := s.restart(); err != nil {
			return err
		}
	}
	pageSize := step.PageSize
	if pageSize > 0 && s.PageSize > 0 {
		pageSize = s.PageSize
	}
	s.answer, err = s.ask(step, pageSize)
	if err != nil || s.answer.failed() {
		return err
	}
	return s.awaitBuild(step.Text)
}

func (s *session) ask(step *Step, pageSize int) (Answer, error) {
	call := step.Call
	call.Text = strings.ReplaceAll(call.Text, ownKeyspace, s.keyspace)
	call.PageSize = pageSize
	if s.protocol == 5 {
		call.Now = s.start + step.Second
	}
	conn := s.conn
	if s.guarded && !step.Superuser {
		conn = s.ordinary
	}
	said, err := conn.Do(call)
	if err != nil {
		return nil, err
	}
	if s.guarded {
		return guardedAnswerOf(step, said), nil
	}
	return answerOf(said), nil
}

// askUnpaged repeats a paged step in one page, to see whether a server agrees with itself.
func (s *session) askUnpaged(step *Step) (Answer, error) {
	if step.PageSize == 0 {
		return nil, nil
	}
	return s.ask(step, 0)
}

var derivedCreation = regexp.MustCompile(`^CREATE (INDEX|MATERIALIZED VIEW) (\w+) `)

// awaitBuild waits for the index or view that a statement has created, if it has.
func (s *session) awaitBuild(statement string) error {
	created := derivedCreation.FindStringSubmatch(statement)
	if created == nil || created[2] == "IF" { // IF NOT EXISTS may have made nothing, so no case reads what it makes
		return nil
	}
	query := "SELECT * FROM system.built_views WHERE keyspace_name = '%s' AND view_name = '%s'"
	if created[1] == "INDEX" {
		query = `SELECT * FROM system."IndexInfo" WHERE table_name = '%s' AND index_name = '%s'`
	}
	for deadline := time.Now().Add(buildLimit); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if built, err := s.conn.Do(probe.Call{Text: fmt.Sprintf(query, s.keyspace, created[2])}); err != nil || len(built.Rows) > 0 {
			return err
		}
	}
	return errors.New("it was not built in time")
}
