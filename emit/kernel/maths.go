package kernel

import "math"

// Floor returns the greatest whole number that is at most the float v.
func (v Value) Floor() Value { return floats.operate("Floor", opFloor, v) }

// Ceil returns the least whole number that is at least v.
func (v Value) Ceil() Value { return floats.operate("Ceil", opCeil, v) }

// Trunc returns v without its fraction.
func (v Value) Trunc() Value { return floats.operate("Trunc", opTrunc, v) }

// RoundToEven returns the whole number nearest to v, and of two the even one.
func (v Value) RoundToEven() Value { return floats.operate("RoundToEven", opRound, v) }

// Sqrt returns √v: correctly rounded in PTX, and elsewhere within a few units of its last place.
func (v Value) Sqrt() Value { return floats.operate("Sqrt", opSqrt, v) }

// Rsqrt returns about 1/√v. This and the functions after it are fast approximations, for floats of up to 32 bits.
func (v Value) Rsqrt() Value { return shortFloats.operate("Rsqrt", opRsqrt, v) }

// Rcp returns about 1/v.
func (v Value) Rcp() Value { return shortFloats.operate("Rcp", opRcp, v) }

// Exp2 returns about 2ᵛ.
func (v Value) Exp2() Value { return shortFloats.operate("Exp2", opExp2, v) }

// Log2 returns about log₂ v. Vulkan leaves it open for a v that is not positive.
func (v Value) Log2() Value { return shortFloats.operate("Log2", opLog2, v) }

// Sin returns about sin v. Only from -π to π is the error bounded: by 2⁻¹¹ on Vulkan, and by 2⁻²⁰ elsewhere.
func (v Value) Sin() Value { return shortFloats.operate("Sin", opSin, v) }

// Cos returns about cos v, on the terms of [Value.Sin].
func (v Value) Cos() Value { return shortFloats.operate("Cos", opCos, v) }

// approximate gives a formula v as an F32, and a way to make constants.
func (v Value) approximate(what string, formula func(x Value, c func(float64) Value) Value) Value {
	return shortFloats.compute(what, func(x []Value) Value { return formula(x[0], v.k.Float) }, v)
}

// Exp returns about eᵛ.
func (v Value) Exp() Value {
	return v.approximate("Exp", func(x Value, c func(float64) Value) Value { return x.Mul(c(math.Log2E)).Exp2() })
}

// Log returns about ln v.
func (v Value) Log() Value {
	return v.approximate("Log", func(x Value, c func(float64) Value) Value { return x.Log2().Mul(c(math.Ln2)) })
}

// Sigmoid returns about 1/(1 + e⁻ᵛ).
func (v Value) Sigmoid() Value {
	return v.approximate("Sigmoid", func(x Value, c func(float64) Value) Value { return x.Mul(c(-math.Log2E)).Exp2().Add(c(1)).Rcp() })
}

// SiLU returns about v × Sigmoid(v).
func (v Value) SiLU() Value {
	return v.approximate("SiLU", func(x Value, _ func(float64) Value) Value { return x.Mul(x.Sigmoid()) })
}

// Tanh returns about tanh v.
func (v Value) Tanh() Value {
	return v.approximate("Tanh", func(x Value, c func(float64) Value) Value {
		// Near 0 the difference cancels, and the series takes over.
		series := x.Mul(polynomial(x.Mul(x), 1, -1.0/3, 2.0/15, -17.0/315, 62.0/2835))
		return x.Abs().Less(c(0.25)).Select(series, x.Add(x).Sigmoid().MulAdd(c(2), c(-1)))
	})
}

// GELU returns about v × Φ(v), where Φ is the normal distribution.
func (v Value) GELU() Value {
	return v.approximate("GELU", func(x Value, c func(float64) Value) Value {
		tail := erfc(x.Abs().Mul(c(1 / math.Sqrt2))).Mul(c(0.5))
		return x.Mul(x.Less(c(0)).Select(tail, c(1).Sub(tail)))
	})
}

// GELUTanh returns about ½v(1 + tanh(√(2/π)(v + 0.044715v³))), the form of GELU that GPT-2 and Gemma use.
func (v Value) GELUTanh() Value {
	return v.approximate("GELUTanh", func(x Value, _ func(float64) Value) Value {
		scale := 2 * math.Sqrt(2/math.Pi)
		return x.Mul(x.Mul(polynomial(x.Mul(x), scale, scale*0.044715)).Sigmoid())
	})
}

// Erf returns the error function, to within 10⁻⁶.
func (v Value) Erf() Value {
	return v.approximate("Erf", func(x Value, c func(float64) Value) Value {
		tail := erfc(x.Abs())
		return x.Less(c(0)).Select(tail.Sub(c(1)), c(1).Sub(tail))
	})
}

// erfc is formula 7.1.26 of Abramowitz and Stegun, for an x that is not negative.
func erfc(x Value) Value {
	t := polynomial(x, 1, 0.3275911).Rcp()
	return t.Mul(polynomial(t, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429)).Mul(x.Mul(x).Neg().Exp())
}

// polynomial takes the coefficients from the constant one up.
func polynomial(x Value, coefficients ...float64) Value {
	if len(coefficients) == 1 {
		return x.k.Float(coefficients[0])
	}
	return x.MulAdd(polynomial(x, coefficients[1:]...), x.k.Float(coefficients[0]))
}
