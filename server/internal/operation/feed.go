package operation

import (
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const (
	// feedBytes bounds the events that an operation keeps for a slow watcher,
	// who misses the oldest and delays nobody.
	feedBytes = 4 << 20
	// batchBytes keeps an update well below gRPC's default limit on a message.
	batchBytes = 1 << 20
)

// feeds holds the feed of each operation that is being run or watched.
type feeds struct {
	mu   sync.Mutex
	byID map[string]*feed
}

// feed is an operation's recent events, and a signal that it may have changed.
type feed struct {
	id    string
	users int

	mu     sync.Mutex
	events []*flotillav1.Event
	size   int
	// dropped is the position of events[0] among all that were published.
	dropped int
	// published and touched are closed, and replaced, when that happens.
	published, touched chan struct{}
}

func (f *feeds) join(id string) *feed {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byID == nil {
		f.byID = map[string]*feed{}
	}
	if f.byID[id] == nil {
		f.byID[id] = &feed{id: id, published: make(chan struct{}), touched: make(chan struct{})}
	}
	f.byID[id].users++
	return f.byID[id]
}

func (f *feeds) leave(joined *feed) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if joined.users--; joined.users == 0 {
		delete(f.byID, joined.id)
	}
}

func (f *feeds) find(id string) *feed {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byID[id]
}

// touch tells an operation's watchers to read it again.
func (f *feeds) touch(id string) {
	if found := f.find(id); found != nil {
		found.mu.Lock()
		defer found.mu.Unlock()
		close(found.touched)
		found.touched = make(chan struct{})
	}
}

func (f *feed) publish(event *flotillav1.Event) {
	if event.GetTime() == nil {
		event = &flotillav1.Event{Time: timestamppb.Now(), Detail: event.GetDetail()}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.events, f.size = append(f.events, event), f.size+proto.Size(event)
	for f.size > feedBytes && len(f.events) > 1 {
		f.size -= proto.Size(f.events[0])
		f.events[0], f.events, f.dropped = nil, f.events[1:], f.dropped+1
	}
	close(f.published)
	f.published = make(chan struct{})
}

// signals returns the channels that the next publish and the next touch close.
func (f *feed) signals() (published, touched <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.published, f.touched
}

// since returns a batch of the events from a position on, the position after
// them, and whether there are more.
func (f *feed) since(position int) (events []*flotillav1.Event, next int, more bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	start := max(position-f.dropped, 0)
	end := start
	for size := 0; end < len(f.events) && size < batchBytes; end++ {
		size += proto.Size(f.events[end])
	}
	return slices.Clone(f.events[start:end]), f.dropped + end, end < len(f.events)
}
