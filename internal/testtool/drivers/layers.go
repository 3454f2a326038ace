package drivers

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
)

// layerLog receives what the validation layers say in this process and its children. It is
// a pipe, since each Vulkan instance opens the log anew and would empty a file.
var layerLog struct {
	sync.Mutex
	in *os.File
	// said has all that came before each endOfMessages.
	said chan string
}

const (
	layerSet, layerManifests = "vulkan-layers", "share/vulkan/explicit_layer.d"
	endOfMessages            = "end of messages"
)

// useLayers has Khronos's validation layers judge every Vulkan call, and fails the test if they say anything.
// Without them tests still run, but for those that call LayerMessages.
func useLayers(t testing.TB) {
	t.Helper()
	manifest := filepath.Join(testtool.Root(t), ".tools", layerSet, layerManifests)
	if _, err := os.Stat(manifest); err != nil {
		return
	}
	layerLog.Lock()
	defer layerLog.Unlock()
	if layerLog.in == nil {
		out, in, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		layerLog.in, layerLog.said = in, make(chan string)
		go gather(out, layerLog.said)
	}
	setenv(t, "VK_LAYER_PATH", manifest)
	setenv(t, "VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
	setenv(t, "VK_KHRONOS_VALIDATION_LOG_FILENAME", fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), layerLog.in.Fd()))
	setenv(t, "VK_KHRONOS_VALIDATION_DEBUG_ACTION", "VK_DBG_LAYER_ACTION_LOG_MSG")
	setenv(t, "VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error,warn,perf")
	setenv(t, "VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true")
	setenv(t, "VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "true")
	// The layers would keep a file of the shaders that they have passed.
	setenv(t, "VK_KHRONOS_VALIDATION_CHECK_SHADERS_CACHING", "false")
	t.Cleanup(func() {
		if said := LayerMessages(t); said != "" {
			t.Errorf("the Vulkan validation layers say:\n%s", said)
		}
	})
}

func gather(log *os.File, said chan<- string) {
	var text strings.Builder
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		if line != endOfMessages+"\n" {
			text.WriteString(line)
			continue
		}
		said <- strings.TrimSpace(text.String())
		text.Reset()
	}
}

// LayerMessages takes what the validation layers have said so far, which then fails no test.
func LayerMessages(t testing.TB) string {
	t.Helper()
	testtool.File(t, layerSet, layerManifests)
	layerLog.Lock()
	defer layerLog.Unlock()
	if _, err := layerLog.in.WriteString("\n" + endOfMessages + "\n"); err != nil {
		t.Fatal(err)
	}
	return <-layerLog.said
}
