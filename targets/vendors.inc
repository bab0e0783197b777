// The one list of vendors. Each name needs make_NAME_vendor() in targets/, and NAME_tools() in
// build_tools/vendors/NAME/.
DEVBIN_VENDOR(amdgpu)
DEVBIN_VENDOR(nvidia)
DEVBIN_VENDOR(ascend)
DEVBIN_VENDOR(host)
