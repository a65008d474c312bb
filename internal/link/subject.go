package link

import (
	"crypto/rand"
	"regexp"
)

// On NATS, a connection serves one session or one enrolment. The agent names it
// with a random ID, as its user name, and is allowed two subjects: one to
// publish on and one to subscribe to. Reply subjects are never used, as NATS
// does not check them against the publisher's permissions.
const (
	// AllSessions and AllEnrolments match what agents publish.
	AllSessions   = "flotilla.session.*.*.up"
	AllEnrolments = "flotilla.enrol.*.up"
)

var connectionID = regexp.MustCompile(`^[A-Z2-7]{26,64}$`)

// Subjects are the two subjects of one NATS connection.
type Subjects struct {
	// Up leads to the server, and Down to the agent.
	Up, Down string
}

// NewConnectionID returns an ID that nobody else can guess.
func NewConnectionID() string { return rand.Text() }

// ValidConnectionID reports whether id is safe as a token of a subject.
func ValidConnectionID(id string) bool { return connectionID.MatchString(id) }

// SessionSubjects returns the subjects that carry a session's frames.
func SessionSubjects(cluster, id string) Subjects {
	return subjects("flotilla.session." + cluster + "." + id)
}

// EnrolmentSubjects returns the subjects of an enrolment's request and response.
func EnrolmentSubjects(id string) Subjects { return subjects("flotilla.enrol." + id) }

func subjects(stem string) Subjects { return Subjects{Up: stem + ".up", Down: stem + ".down"} }
