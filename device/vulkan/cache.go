package vulkan

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"unsafe"

	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/internal/atomicfile"
)

// A cache file is cacheHeader, the SHA-256 of the driver's identity and its data, and then the data.
// A driver trusts what it is given, so it sees none that is damaged or another driver's.
const cacheHeader = "gpuisa vulkan pipeline cache 1\n"

// A cache holds what the driver has compiled.
type cache struct {
	handle uintptr
	path   string
	// stored is the file as it was read.
	stored []byte
}

func (o *offer) cacheFile(data []byte) []byte {
	sum := sha256.Sum256(slices.Concat([]byte(o.identity), data))
	return slices.Concat([]byte(cacheHeader), sum[:], data)
}

func (d *backend) createCache(path string) (err error) {
	var data []byte
	if path != "" {
		// Whatever is wrong with the file costs only the time to compile. If it cannot be replaced, Close says so.
		d.cache.stored, _ = os.ReadFile(path)
		data = d.cache.stored[min(len(cacheHeader)+sha256.Size, len(d.cache.stored)):]
		if !bytes.Equal(d.cache.stored, d.cacheFile(data)) {
			data = nil
		}
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	d.cache.handle, err = create(d, &d.undo, d.api.VkCreatePipelineCache, d.api.VkDestroyPipelineCache, &vk.VkPipelineCacheCreateInfo{
		SType: vk.VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO, InitialDataSize: uintptr(len(data)), PInitialData: unsafe.Pointer(pinAll(&pins, slices.Clone(data))),
	})
	if err == nil {
		d.cache.path = path
	}
	return err
}

func (d *backend) storeCache() error {
	if d.cache.path == "" {
		return nil
	}
	var size uintptr
	err := check("reading it", d.api.VkGetPipelineCacheData(d.handle, d.cache.handle, &size, nil))
	data := make([]byte, size)
	if err == nil {
		err = check("reading it", d.api.VkGetPipelineCacheData(d.handle, d.cache.handle, &size, data))
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(d.cache.path), 0o750)
	}
	if file := d.cacheFile(data[:size]); err == nil && !bytes.Equal(file, d.cache.stored) {
		err = atomicfile.Write(d.cache.path, file)
	}
	if err != nil {
		return fmt.Errorf("storing the pipeline cache: %w", err)
	}
	return nil
}
