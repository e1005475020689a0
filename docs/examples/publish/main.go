// Command publish hands an issue to Quartet over NATS, and prints the id of its run.
// It uses nothing of Quartet's but the three public subjects.
//
//	NATS_URL=nats://TOKEN@127.0.0.1:4222 go run ./docs/examples/publish REPO ID TITLE
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

type issue struct {
	Repo  string `json:"repo"`
	ID    string `json:"id"`
	Title string `json:"title"`
}

// answer is an acceptance, which has a run, or a rejection, which has a reason.
type answer struct{ ID, Run, Reason string }

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: publish REPO ID TITLE")
	}
	run, err := publish(os.Getenv("NATS_URL"), issue{Repo: os.Args[1], ID: os.Args[2], Title: os.Args[3]})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run)
}

func publish(url string, is issue) (run string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	nc, err := nats.Connect(url)
	if err != nil {
		return "", err
	}
	defer nc.Close()

	// Listen first: the answer may come at once.
	answers := make(chan *nats.Msg, 256)
	for _, subject := range []string{"quartet.accepted", "quartet.rejected"} {
		if _, err := nc.ChanSubscribe(subject, answers); err != nil {
			return "", err
		}
	}
	if err := store(ctx, nc, is); err != nil {
		return "", err
	}
	for {
		select {
		case msg := <-answers:
			var a answer
			if json.Unmarshal(msg.Data, &a) != nil || a.ID != is.ID {
				continue // It is for another publisher.
			}
			if a.Run == "" {
				return "", fmt.Errorf("rejected: %s", a.Reason)
			}
			return a.Run, nil
		case <-ctx.Done():
			return "", fmt.Errorf("the issue is stored, and waits for a courier: %w", ctx.Err())
		}
	}
}

// store returns once the issue is on disk. If it fails, publish again: a repeat starts no second run.
func store(ctx context.Context, nc *nats.Conn, is issue) error {
	body, err := json.Marshal(is)
	if err != nil {
		return err
	}
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	_, err = js.Publish(ctx, "quartet.issues", body)
	return err
}
