package socket

import "time"

const (
	// batchPeriod is the time between two reads of a busy connection.
	batchPeriod = 25 * time.Millisecond
	// sampleSize is the number of wake-ups over which the traffic is judged.
	sampleSize = 16
	// minBatchMessages is how many messages a batch must hold to be worth its delay.
	minBatchMessages = 3
	// maxBatchBytes ends batching. Faster traffic, such as a list, would fill the socket's buffer and slow the server.
	maxBatchBytes = 256 << 10
)

// batcher decides when a connection is read once in each batchPeriod, and not once for each message.
type batcher struct {
	// active is true while the connection is read in batches.
	active bool
	// messageBytes is the mean size of a message in the last sample.
	messageBytes int
	// These describe the present sample or batch: its start, its wake-ups, and the bytes that were read.
	since          time.Time
	wakeUps, bytes int
}

// drained is called when all that has arrived is read. It updates active.
func (b *batcher) drained(now time.Time) {
	batchBytes := b.bytes
	if !b.active {
		if b.wakeUps++; b.wakeUps < sampleSize {
			return
		}
		b.messageBytes = b.bytes / sampleSize
		batchBytes = int(float64(b.bytes) * float64(batchPeriod) / float64(max(now.Sub(b.since), 1)))
	}
	// A client that waits for the effect of each write before it makes the next sends no batch, so it is delayed once.
	b.active = batchBytes > 0 && batchBytes >= minBatchMessages*b.messageBytes && batchBytes < maxBatchBytes
	b.since, b.wakeUps, b.bytes = now, 0, 0
}
