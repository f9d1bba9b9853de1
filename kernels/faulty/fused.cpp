#include "faulty/fused_faults.hpp"
#include "fused/on_host.hpp"

extern "C" void add_fused_faults(nc_registry *r) {
    const fused::Variations<fused::OnHost> faults = {r, "faulty/"};
    add_fusion_faults(faults);
    add_quantizer_faults(faults);
}
