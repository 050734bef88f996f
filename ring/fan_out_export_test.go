package ring

import "reflect"

// InTurn runs work while other requests seem to hold all of this node's slots.
func (r *Ring) InTurn(work func()) {
	r.fanOutSlots.taken.Add(maxNodeFanOut)
	defer r.fanOutSlots.taken.Add(-maxNodeFanOut)
	work()
}

// HeldForReads counts this node's slots and pins that are in use. No read may be under way.
func (r *Ring) HeldForReads() (slots, pins int) {
	return int(r.fanOutSlots.taken.Load()), reflect.ValueOf(r.replica).Elem().FieldByName("pins").FieldByName("kept").Len()
}
