package checks

import "github.com/gpusoak/gpusoak/harness/internal/record"

// mostBuckets finds the middle of a trial to within 1% of its length, and is enough points for its chart.
const mostBuckets = 512

// busyReadings keeps any number of a GPU's utilization readings in bounded memory. It
// sums them in buckets, and doubles the size of those whenever there are too many.
type busyReadings struct {
	buckets []busyBucket
	// A full bucket holds 1<<doublings readings.
	doublings int
}

type busyBucket struct {
	from record.Millis // the time of its first reading
	average
}

func (b *busyReadings) add(at record.Millis, percent float64) {
	last := len(b.buckets) - 1
	if last < 0 || b.buckets[last].count == 1<<b.doublings {
		if len(b.buckets) == mostBuckets {
			b.joinPairs()
		}
		b.buckets = append(b.buckets, busyBucket{from: at})
	}
	b.buckets[len(b.buckets)-1].add(percent)
}

func (b *busyReadings) joinPairs() {
	for i := range mostBuckets / 2 {
		joined := b.buckets[2*i]
		joined.sum += b.buckets[2*i+1].sum
		joined.count += b.buckets[2*i+1].count
		b.buckets[i] = joined
	}
	b.buckets = b.buckets[:mostBuckets/2]
	b.doublings++
}

// laterHalf joins the later half of the buckets. Its one division keeps level
// readings exact, so that they never tip over a bound that they only meet.
func (b *busyReadings) laterHalf() (half busyBucket) {
	for _, bucket := range b.buckets[len(b.buckets)/2:] {
		if half.count == 0 {
			half.from = bucket.from
		}
		half.sum += bucket.sum
		half.count += bucket.count
	}
	return half
}
