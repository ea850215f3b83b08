package rulesearch

import (
	"slices"
	"sync"
)

// maxCacheBytes bounds the scores that a search keeps.
const maxCacheBytes = 256 << 20

// A scoreCache keeps the scores of a space's candidates by run, so that the stages of a search,
// and the searches under other criteria, simulate each only once. It is safe for concurrent use.
type scoreCache struct {
	mutex     sync.Mutex
	runs      map[run]cachedRun
	byteCount int
}

// A cachedRun is immutable.
type cachedRun struct {
	candidates []candidate // rising
	jobResult
}

func newScoreCache() *scoreCache { return &scoreCache{runs: map[run]cachedRun{}} }

// scoreJobs simulates only what is not in the cache, which may be nil.
func (c *scoreCache) scoreJobs(jobs []job, simulate func([]job) ([]jobResult, error)) ([]jobResult, error) {
	if c == nil {
		return simulate(jobs)
	}
	known := make([]cachedRun, len(jobs))
	c.mutex.Lock()
	for i, j := range jobs {
		known[i] = c.runs[j.run]
	}
	c.mutex.Unlock()

	var missing []job
	var indices []int
	for i, j := range jobs {
		if j.candidates = known[i].listMissing(j.candidates); len(j.candidates) > 0 {
			missing, indices = append(missing, j), append(indices, i)
		}
	}
	if missing != nil {
		simulated, err := simulate(missing)
		if err != nil {
			return nil, err
		}
		for k, i := range indices {
			known[i] = known[i].merge(cachedRun{missing[k].candidates, simulated[k]})
		}
		c.store(jobs, known, indices)
	}
	results := make([]jobResult, len(jobs))
	for i, j := range jobs {
		results[i] = known[i].selectResult(j.candidates)
	}
	return results, nil
}

func (c *scoreCache) store(jobs []job, entries []cachedRun, indices []int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, i := range indices {
		byteCount := c.byteCount + entries[i].countBytes() - c.runs[jobs[i].run].countBytes()
		if byteCount < maxCacheBytes {
			c.runs[jobs[i].run], c.byteCount = entries[i], byteCount
		}
	}
}

func (r cachedRun) countBytes() int {
	const overhead, candidateBytes, scoreBytes = 128, 12, 8
	return min(1, len(r.candidates))*overhead + candidateBytes*len(r.candidates) + scoreBytes*len(r.scores)
}

// findFrom gives the position of a candidate, or of the next higher, at or after from.
func (r cachedRun) findFrom(from int, c candidate) (position int, isFound bool) {
	if from < len(r.candidates) && r.candidates[from] == c {
		return from, true
	}
	position, isFound = slices.BinarySearch(r.candidates[from:], c)
	return from + position, isFound
}

func (r cachedRun) listMissing(candidates []candidate) (missing []candidate) {
	if r.candidates == nil {
		return candidates
	}
	next := 0
	for _, c := range candidates {
		position, isFound := r.findFrom(next, c)
		if next = position + 1; !isFound {
			missing, next = append(missing, c), position
		}
	}
	return missing
}

// merge takes the scores of other candidates.
func (r cachedRun) merge(other cachedRun) cachedRun {
	if r.candidates == nil {
		return other
	}
	count := len(r.candidates) + len(other.candidates)
	scores := slices.Concat(r.scores, other.scores)
	merged := cachedRun{make([]candidate, count), jobResult{make([]int32, count), scores}}
	for i, k := 0, 0; i+k < count; {
		if k == len(other.candidates) || i < len(r.candidates) && r.candidates[i] < other.candidates[k] {
			merged.candidates[i+k], merged.offsets[i+k] = r.candidates[i], r.offsets[i]
			i++
		} else {
			merged.candidates[i+k], merged.offsets[i+k] = other.candidates[k], other.offsets[k]+int32(len(r.scores))
			k++
		}
	}
	return merged
}

// selectResult takes some of the run's candidates.
func (r cachedRun) selectResult(candidates []candidate) jobResult {
	if len(candidates) == len(r.candidates) {
		return r.jobResult
	}
	result, position := jobResult{make([]int32, len(candidates)), r.scores}, -1
	for i, c := range candidates {
		position, _ = r.findFrom(position+1, c)
		result.offsets[i] = r.offsets[position]
	}
	return result
}
