#include "go_asm.h"
#include "textflag.h"

// The gain over Go is the prefetching, which also keeps the entries, read once,
// from pushing x out of the cache. Gather instructions are slower than this.
// Both loops keep the row in BX, the entry in AX and the row's end in CX.

#define LOAD_ROWS \
	MOVQ Rows_First(R14), R8 \
	MOVQ Rows_End(R14), R9   \
	MOVQ Rows_Next(R14), R10 \
	MOVQ Rows_Prob(R14), R11 \
	XORQ BX, BX

#define START_ROW \
	MOVL (R8)(BX*4), AX          \
	MOVL (R9)(BX*4), CX          \
	CMPQ CX, (Rows_Next+8)(R14)  \
	JHI  done                    \
	PREFETCHNTA 1024(R11)(AX*8)  \
	PREFETCHNTA 1088(R11)(AX*8)  \
	PREFETCHNTA 512(R10)(AX*4)

// func productAVX2(m *Rows, x, y []float64) (inRange bool)
TEXT ·productAVX2(SB), NOSPLIT, $0-57
	MOVQ m+0(FP), R14
	MOVQ x_base+8(FP), SI
	MOVQ x_len+16(FP), R12
	MOVQ y_base+32(FP), DI
	MOVB $0, inRange+56(FP)
	LOAD_ROWS
	JMP  rows

row:
	START_ROW
	VXORPD X0, X0, X0
	VXORPD X1, X1, X1
	DECQ CX
	JMP  arcs

two:
	MOVL (R10)(AX*4), DX
	MOVL 4(R10)(AX*4), R13
	CMPQ DX, R12
	JCC  done
	CMPQ R13, R12
	JCC  done
	VMOVSD (R11)(AX*8), X2
	VMOVSD 8(R11)(AX*8), X3
	VFMADD231SD (SI)(DX*8), X2, X0
	VFMADD231SD (SI)(R13*8), X3, X1
	ADDQ $2, AX

arcs:
	CMPQ AX, CX
	JLT  two
	JGT  store
	MOVL (R10)(AX*4), DX
	CMPQ DX, R12
	JCC  done
	VMOVSD (R11)(AX*8), X2
	VFMADD231SD (SI)(DX*8), X2, X0

store:
	VADDSD X1, X0, X0
	VMOVSD X0, (DI)(BX*8)
	INCQ BX

rows:
	CMPQ BX, y_len+40(FP)
	JLT  row
	MOVB $1, inRange+56(FP)

done:
	RET

// func scatterAVX2(m *Rows, x, y []float64) (inRange bool)
TEXT ·scatterAVX2(SB), NOSPLIT, $0-57
	MOVQ m+0(FP), R14
	MOVQ x_base+8(FP), SI
	MOVQ x_len+16(FP), R12
	MOVQ y_base+32(FP), DI
	MOVB $0, inRange+56(FP)
	LOAD_ROWS
	JMP  rows

row:
	START_ROW
	VMOVSD (DI)(BX*8), X0
	JMP  arcs

one:
	MOVL (R10)(AX*4), DX
	CMPQ DX, R12
	JCC  done
	VMOVSD (SI)(DX*8), X1
	VFMADD231SD (R11)(AX*8), X0, X1
	VMOVSD X1, (SI)(DX*8)
	INCQ AX

arcs:
	CMPQ AX, CX
	JLT  one
	INCQ BX

rows:
	CMPQ BX, y_len+40(FP)
	JLT  row
	MOVB $1, inRange+56(FP)

done:
	RET
