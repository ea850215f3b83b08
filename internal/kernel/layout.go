package kernel

// The generator reads the types that the assembly uses from this file alone, so it can import nothing.

// A Term names a column of a matrix by its offset, and gives it two factors.
type Term struct {
	Offset    int
	High, Low float64
}

// Rows are part of a sparse matrix. Row i has the entries Prob[k] in the columns
// Next[k], for First[i] ≤ k < End[i].
type Rows struct {
	First, End, Next []int32
	Prob             []float64
}

// A poissonJob holds the arguments of Poisson and the position that the assembly has reached.
// The assembly returns after any chunk with a uniform in a far tail, and Go draws those lanes again.
type poissonJob struct {
	Means                   []float64
	Seeds                   []uint64
	Rows, Stride, LaneCount int
	Salt                    uint32

	Row, Lane int // the start of the next chunk, where Lane may equal LaneCount

	TailLane  int         // the first lane of the last chunk, which is in Row
	TailMask  uint32      // bit i is set if lane TailLane+i is in a tail; 0 at the end of the job
	TailMeans [32]float64 // the means of that chunk
}

// An Opcode is an operation on the rows x, y, z and w, lane by lane. A truth is 1 or 0, and
// a NaN operand gives NaN unless a comment says otherwise.
type Opcode int32

// An Instruction names its rows by their offsets in memory.
type Instruction struct {
	Opcode             Opcode
	Result, X, Y, Z, W int32
	Scalar             float64
}

// A Slot is a position in each column of a simplex tableau. It belongs to a Column,
// and holds a row whose pivot, −δ, is in the cell Diagonal.
type Slot struct{ Column, Diagonal int32 }

// Slots are some slots of one tableau, with the row that each holds.
type Slots struct {
	Slots []Slot
	Rows  []int32
	Cells []float64
}

// RowLosses describe what a row of the robust search costs each outcome:
// Visits·C + MinVisits·(Regret − C), with C = min(Regret, Caps). All are as long as Regret.
type RowLosses struct{ Regret, Caps, Visits, MinVisits []float64 }
