package portable_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/portable"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
)

func TestAttentionFitsEveryVulkanDevice(t *testing.T) {
	on, err := kernel.Target("vulkan")
	testfiles.Must(t, err)
	a, err := portable.Attention().Build(contract.AttentionConfig{Device: on, Paged: true})
	testfiles.Must(t, err)
	testtool.MustValidate(t, a.Kernel.Code, "vulkan1.3")
	var text strings.Builder
	testfiles.Must(t, spvasm.Disassemble(&text, a.Kernel.Code, spvasm.DisassembleOptions{}))
	// Vulkan promises 128 bytes of push constants, and each of these is a word.
	offsets := regexp.MustCompile(`OpMemberDecorate \S+ \d+ Offset (\d+)`).FindAllStringSubmatch(text.String(), -1)
	last := 0
	for _, match := range offsets {
		offset, _ := strconv.Atoi(match[1])
		last = max(last, offset)
	}
	if t.Logf("%d bytes", last+4); last == 0 || last+4 > 128 {
		t.Errorf("the push constants take %d bytes", last+4)
	}
}
