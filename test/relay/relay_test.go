package relay

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"
)

func TestRelayDelaysAndCountsBothDirections(t *testing.T) {
	const roundTrip, question = 20 * time.Millisecond, "hello"
	answer := strings.Repeat("0123456789", 100_000)
	server, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer server.Close()
	go func() {
		if conn, err := server.Accept(); err == nil {
			defer conn.Close()
			_, _ = io.ReadFull(conn, make([]byte, len(question)))
			_, _ = io.WriteString(conn, answer)
		}
	}()
	r, err := Start(server.Addr().String(), roundTrip)
	must(t, err)
	defer r.Close()

	began := time.Now()
	client, err := net.Dial("tcp", r.Address())
	must(t, err)
	defer client.Close()
	_, err = io.WriteString(client, question)
	must(t, err)
	got, err := io.ReadAll(client)
	must(t, err)

	if took := time.Since(began); took < 2*roundTrip {
		t.Errorf("connecting and asking took %s, which is less than two round trips", took)
	}
	if string(got) != answer || r.BytesToServer() != int64(len(question)) || r.BytesToClient() != int64(len(answer)) {
		t.Errorf("got %d bytes, and counted %d to the server and %d back", len(got), r.BytesToServer(), r.BytesToClient())
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
