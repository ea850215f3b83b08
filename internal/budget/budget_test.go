package budget

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"
)

func TestContextsEndOnSchedule(t *testing.T) {
	type derive = func(Budget, context.Context) (context.Context, context.CancelFunc)
	for name, c := range map[string]struct {
		derive   derive
		expected time.Duration
	}{
		"limit":   {Budget.WithLimit, 100 * time.Second},
		"overrun": {Budget.WithOverrun, 100*time.Second + StopGrace}, // the parent ends first
		"capped reserve": {func(b Budget, ctx context.Context) (context.Context, context.CancelFunc) {
			return b.WithReserve(ctx, time.Hour)
		}, 50 * time.Second},
		"share of the remainder": {func(_ Budget, ctx context.Context) (context.Context, context.CancelFunc) {
			time.Sleep(20 * time.Second)
			return WithEqualShare(ctx, 4)
		}, 40 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := New(100 * time.Second)
			parent, cancel := b.WithLimit(t.Context())
			defer cancel()
			ctx, cancel := c.derive(b, parent)
			defer cancel()
			if <-ctx.Done(); b.Elapsed() != c.expected {
				t.Errorf("%s: ended after %v, expected %v", name, b.Elapsed(), c.expected)
			}
		})
	}
}

func TestShareOfNoDeadlineIsUnlimited(t *testing.T) {
	ctx, cancel := WithShare(context.Background(), Heuristic)
	defer cancel()
	if _, isLimited := ctx.Deadline(); isLimited || ctx.Err() != nil {
		t.Errorf("the context has a deadline, or has ended with %v", ctx.Err())
	}
}

func TestAllowanceDoesNotOverflow(t *testing.T) {
	if allowance := New(math.MaxInt64).Allowance(); allowance < time.Hour {
		t.Errorf("the allowance is %v", allowance)
	}
}
