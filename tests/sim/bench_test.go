package sim_test

import "testing"

// BenchmarkCompiled loads and runs kernels with every check on. It includes making their inputs.
func BenchmarkCompiled(b *testing.B) {
	for _, c := range [][2]string{
		{"wgmma/small", "triton_sm90_wgmma_bf16_tma"},
		{"wgmma/large", "triton_sm90_wgmma_f16_512"}, // 512×512×512
		{"mma/small", "triton_sm80_mma_f16"},
		{"tcgen05/small", "triton_sm100_tcgen05_e4m3_tma"},
		{"tcgen05/large", "cutlass_sm100_nvfp4_pair"},
		{"softmax/small", "triton_sm80_softmax"},
	} {
		b.Run(c[0], func(b *testing.B) {
			k := named(b, c[1])
			b.ReportAllocs()
			for b.Loop() {
				if _, err := simulate(b, k); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
