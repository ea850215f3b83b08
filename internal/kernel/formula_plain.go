package kernel

import "math"

type row = [Lanes]float64

func getRow(memory []float64, offset int32) *row { return (*row)(memory[offset:]) }

// executePlain unrolls the frequent operations by four, since the compiler does not.
func executePlain(code []Instruction, memory []float64) {
	for index := 0; index < len(code); index++ {
		in := &code[index]
		out := getRow(memory, in.Result)
		if in.Opcode == OpLinear {
			sumRows(out, in.Scalar, code[index+1:][:in.X], memory)
			index += int(in.X)
			continue
		}
		x, y, z := getRow(memory, in.X), getRow(memory, in.Y), getRow(memory, in.Z)
		switch in.Opcode {
		case OpMultiply:
			for i := 0; i < Lanes; i += 4 {
				out[i], out[i+1], out[i+2], out[i+3] = x[i]*y[i], x[i+1]*y[i+1], x[i+2]*y[i+2], x[i+3]*y[i+3]
			}
		case OpMultiplyAdd:
			for i := 0; i < Lanes; i += 4 {
				out[i], out[i+1] = float64(x[i]*y[i])+z[i], float64(x[i+1]*y[i+1])+z[i+1]
				out[i+2], out[i+3] = float64(x[i+2]*y[i+2])+z[i+2], float64(x[i+3]*y[i+3])+z[i+3]
			}
		case OpScale:
			for i, c := 0, in.Scalar; i < Lanes; i += 4 {
				out[i], out[i+1], out[i+2], out[i+3] = c*x[i], c*x[i+1], c*x[i+2], c*x[i+3]
			}
		case OpAdd:
			for i := 0; i < Lanes; i += 4 {
				out[i], out[i+1], out[i+2], out[i+3] = x[i]+y[i], x[i+1]+y[i+1], x[i+2]+y[i+2], x[i+3]+y[i+3]
			}
		case OpSubtract:
			for i := 0; i < Lanes; i += 4 {
				out[i], out[i+1], out[i+2], out[i+3] = x[i]-y[i], x[i+1]-y[i+1], x[i+2]-y[i+2], x[i+3]-y[i+3]
			}
		case OpMaxNumber:
			for i := range out {
				out[i] = selectBits(x[i] > y[i], x[i], y[i])
			}
		case OpMinNumber:
			for i := range out {
				out[i] = selectBits(x[i] < y[i], x[i], y[i])
			}
		case OpPortion:
			portionRows(out, x, y, z, getRow(memory, in.W))
		case OpCopy:
			*out = *x
		default:
			executeOther(in.Opcode, out, x, y, z)
		}
	}
}

// selectBits compiles to a conditional move, which a choice between floats does not.
func selectBits(holds bool, ifTrue, ifFalse float64) float64 {
	bits, other := math.Float64bits(ifFalse), math.Float64bits(ifTrue)
	if holds {
		bits = other
	}
	return math.Float64frombits(bits)
}

func sumRows(out *row, offset float64, terms []Instruction, memory []float64) {
	for i := 0; i < Lanes; i += 8 {
		s0, s1, s2, s3, s4, s5, s6, s7 := offset, offset, offset, offset, offset, offset, offset, offset
		for k := range terms {
			c, x := terms[k].Scalar, (*[8]float64)(memory[int(terms[k].X)+i:])
			s0, s1, s2, s3 = s0+float64(c*x[0]), s1+float64(c*x[1]), s2+float64(c*x[2]), s3+float64(c*x[3])
			s4, s5, s6, s7 = s4+float64(c*x[4]), s5+float64(c*x[5]), s6+float64(c*x[6]), s7+float64(c*x[7])
		}
		part := (*[8]float64)(out[i:])
		part[0], part[1], part[2], part[3], part[4], part[5], part[6], part[7] = s0, s1, s2, s3, s4, s5, s6, s7
	}
}

func portionRows(out, x, y, z, w *row) {
	for i := range out {
		if y[i] <= z[i] {
			out[i] = x[i]
		} else {
			out[i] = math.Floor(x[i]*z[i]/y[i] + w[i])
		}
	}
}

func executeOther(opcode Opcode, out, x, y, z *row) {
	switch opcode {
	case OpDivide:
		mapRow(out, func(i int) float64 { return x[i] / y[i] })
	case OpCheckRate:
		mapRow(out, func(i int) float64 { return CheckRate(x[i], y[i]) })
	case OpSelect:
		mapRow(out, func(i int) float64 { return Select(x[i], y[i], z[i]) })
	case OpLess:
		mapRow(out, func(i int) float64 { return ToTruth(x[i] < y[i], x[i], y[i]) })
	case OpAtMost:
		mapRow(out, func(i int) float64 { return ToTruth(x[i] <= y[i], x[i], y[i]) })
	case OpEqual:
		mapRow(out, func(i int) float64 { return ToTruth(x[i] == y[i], x[i], y[i]) })
	case OpUnequal:
		mapRow(out, func(i int) float64 { return ToTruth(x[i] != y[i], x[i], y[i]) })
	case OpAbs:
		mapRow(out, func(i int) float64 { return math.Abs(x[i]) })
	case OpFloor:
		mapRow(out, func(i int) float64 { return math.Floor(x[i]) })
	case OpCeil:
		mapRow(out, func(i int) float64 { return math.Ceil(x[i]) })
	case OpSqrt:
		mapRow(out, func(i int) float64 { return math.Sqrt(x[i]) })
	case OpMin:
		mapRow(out, func(i int) float64 { return min(x[i], y[i]) })
	case OpMax:
		mapRow(out, func(i int) float64 { return max(x[i], y[i]) })
	case OpAnd:
		mapRow(out, func(i int) float64 { return Select(x[i], y[i], 0) })
	case OpOr:
		mapRow(out, func(i int) float64 { return Select(x[i], 1, y[i]) })
	}
}

// mapRow is inlined together with its function.
func mapRow(out *row, value func(i int) float64) {
	for i := range out {
		out[i] = value(i)
	}
}
