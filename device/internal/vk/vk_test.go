package vk

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"os"
	"slices"
	"testing"
	"unsafe"

	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

type entry struct {
	Name    string `xml:"name,attr"`
	Alias   string `xml:"alias,attr"`
	Members []struct {
		Values string `xml:"values,attr"`
	} `xml:"member"`
	Requires []entry  `xml:"require>type"`
	Enables  []enable `xml:"enable"`
}

type enable struct {
	Feature   string `xml:"feature,attr"`
	Extension string `xml:"extension,attr"`
	Version   string `xml:"version,attr"`
}

func find(entries []entry, name string) entry {
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.Name == name }); i >= 0 {
		return entries[i]
	}
	return entry{}
}

func TestAgreesWithHeaderAndRegistry(t *testing.T) {
	text, err := os.ReadFile(testtool.File(t, "driver-headers", "share/vulkan/registry/vk.xml"))
	if err != nil {
		t.Fatal(err)
	}
	var registry struct {
		Types        []entry `xml:"types>type"`
		Extensions   []entry `xml:"extensions>extension"`
		Capabilities []entry `xml:"spirvcapabilities>spirvcapability"`
		SPIRV        []entry `xml:"spirvextensions>spirvextension"`
	}
	if err := xml.Unmarshal(text, &registry); err != nil {
		t.Fatal(err)
	}

	header := "#include <cstddef>\n#include <vulkan/vulkan_core.h>\n"
	for i, set := range FeatureSets {
		whole, path := set.Struct, ""
		if i == 0 {
			whole, path = "VkPhysicalDeviceFeatures2", "features."
		}
		header += fmt.Sprintf("static_assert(%s == %d && sizeof(%s) <= %d);\n",
			find(registry.Types, whole).Members[0].Values, set.SType, whole, unsafe.Sizeof(Features{}))
		brings := func(e entry) bool { return cmp.Or(find(registry.Types, e.Name).Alias, e.Name) == set.Struct }
		if set.Extension != "" && !slices.ContainsFunc(find(registry.Extensions, set.Extension).Requires, brings) {
			t.Errorf("%s does not bring %s", set.Extension, set.Struct)
		}
		for _, f := range set.Features {
			header += fmt.Sprintf("static_assert(offsetof(%s, %s) == %d);\n", whole, path+f.Name, int(unsafe.Offsetof(Features{}.Has))+4*f.Index)
			for _, c := range f.Capabilities {
				if !slices.ContainsFunc(registry.Capabilities, func(e entry) bool {
					row := spirv.Core().Kind("Capability").EnumerantNamed(e.Name)
					return row != nil && row.Value == uint32(c) && slices.Contains(e.Enables, enable{Feature: f.Name})
				}) {
					t.Errorf("%s does not allow %v", f.Name, c)
				}
			}
		}
	}
	for _, e := range Extensions {
		if !slices.ContainsFunc(find(registry.SPIRV, e.SPIRV).Enables, func(by enable) bool {
			return by.Extension == e.Vulkan && by.Version <= "VK_VERSION_1_3"
		}) {
			t.Errorf("%q does not allow %s", e.Vulkan, e.SPIRV)
		}
	}
	ffitest.Check(t, "vk.go", testtool.File(t, "driver-headers", "include"), header)
}
