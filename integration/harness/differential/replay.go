package differential

import "errors"

var errDiverged = errors.New("the servers may hold different data")

// Record runs a case on the reference, and keeps the answers in its steps.
func Record(test *Case, reference *Side) error {
	return play(test, reference, func(s *session, i int) (err error) {
		step := &test.Steps[i]
		step.recorded, step.own = s.answer, nil
		step.unpaged, err = s.askUnpaged(step)
		if step.unpaged.agreesWith(step.recorded) {
			step.unpaged = nil
		}
		return err
	})
}

// Replay runs a recorded case, and returns where the subject differs from the record.
func Replay(test *Case, subject *Side) (differences []*Difference, err error) {
	err = play(test, subject, func(s *session, i int) error {
		step := &test.Steps[i]
		if s.answer.agreesWith(step.recorded) {
			return nil
		}
		difference := &Difference{Case: test.upTo(i), Want: step.recorded, Got: s.answer, Unpaged: step.unpaged}
		if differences = append(differences, difference); difference.diverges() {
			return errDiverged
		}
		return nil
	})
	return differences, err
}

// Accept notes cassd's answer in the step, as one that is known to differ.
func (d *Difference) Accept() { d.Step().own = d.Got }

func play(test *Case, side *Side, after func(s *session, i int) error) error {
	s := newSessions(test, test.Keyspace, side)[0]
	err := s.open()
	for i := 0; i < len(test.Steps) && err == nil; i++ {
		if err = s.do(&test.Steps[i], false); err == nil {
			err = after(s, i)
		}
	}
	if errors.Is(err, errDiverged) {
		err = nil
	}
	return errors.Join(err, s.close())
}
