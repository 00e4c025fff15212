// Conversion, for sparse_matmul/_convert.py.

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "nanobind/nanobind.h"
#include "nanobind/stl/optional.h"
#include "nanobind/stl/pair.h"
#include "nanobind/stl/string.h"
#include "nanobind/stl/vector.h"
#include "numerics/platform/errors.h"
#include "tools/cli/convert.h"
#include "tools/cli/progress_printer.h"
#include "tools/cli/report.h"
#include "tools/files/write_file.h"
#include "tools/import/arrays/array.h"
#include "tools/import/arrays/stored_array.h"
#include "tools/import/matrices/lone_layer.h"
#include "tools/python/bindings.h"
#include "tools/python/gil.h"
#include "tools/python/numpy_array.h"

namespace nb = nanobind;

namespace sparse_matmul::internal {
namespace {

// A copy, so that other threads may change the original during a conversion.
Array ToArray(nb::handle object) {
  const PlainArray array = RequirePlainArray(object);
  return {{array.shape.begin(), array.shape.end()},
          {array.values.begin(), array.values.end()}};
}

// From a Tensor of sparse_matmul/_tensors.py.
StoredArray ToStoredArray(nb::handle tensor) {
  StoredArray stored;
  stored.dtype = nb::cast<std::string>(tensor.attr("dtype"));
  const nb::object values = tensor.attr("values");
  if (values.is_none()) {
    stored.array.shape = nb::cast<std::vector<int64_t>>(tensor.attr("shape"));
  } else {
    const bool is_byte = stored.dtype == "bool" || stored.dtype == "uint8";
    stored.type = is_byte ? StoredType::kByte : StoredType::kFloat32;
    stored.array = ToArray(values);
  }
  return stored;
}

// Returns the path that `source` is. Or else it fills `in_memory`, and returns
// `keyword` for messages to use.
std::string ReadSource(nb::handle source, const char* keyword,
                       std::optional<Arrays>& in_memory) {
  if (nb::isinstance<nb::bytes>(source)) return FromBytes(source);
  if (nb::isinstance<nb::dict>(source)) {
    NamedArrays arrays;
    for (const auto [name, tensor] : nb::borrow<nb::dict>(source))
      arrays[FromBytes(name)] = ToStoredArray(tensor);
    in_memory = std::move(arrays);
  } else {
    in_memory = ToArray(source);
  }
  return keyword;
}

using internal::NameOf;

template <typename Choice>
const char* NameOf(const std::pair<const char*, Choice>& choice) {
  return choice.first;
}

template <typename Choice, size_t kCount>
Choice Choose(const char* keyword, nb::handle name,
              const Choice (&choices)[kCount]) {
  const auto wanted = nb::cast<std::string>(name);
  std::vector<std::string> names;
  for (const Choice& choice : choices) {
    if (names.emplace_back(NameOf(choice)) == wanted) return choice;
  }
  return ValueOrRaise<Choice>(Invalid(Describe(keyword, wanted),
                                      " is not one of ",
                                      absl::StrJoin(names, ", ")));
}

// Reads a dict from names to lists of numbers.
template <typename Number>
void ReadNumbers(
    nb::handle dict,
    std::vector<std::pair<std::string, std::vector<Number>>>& pairs) {
  for (const auto [name, numbers] : nb::cast<nb::dict>(dict))
    pairs.emplace_back(FromBytes(name), nb::cast<std::vector<Number>>(numbers));
}

SourceOptions ToSourceOptions(nb::handle request) {
  SourceOptions options;
  options.weights =
      ReadSource(request.attr("weights"), "source", options.weights_in_memory);
  if (const nb::object bias = request.attr("bias"); !bias.is_none()) {
    const bool is_path = nb::isinstance<nb::bytes>(bias);
    options.bias = is_path ? FromBytes(bias) : "bias";
    if (!is_path) options.bias_in_memory = ToArray(bias);
  }
  if (const nb::object layers = request.attr("layers"); !layers.is_none())
    options.layers = FromBytes(layers);
  for (const auto [input, output] : nb::cast<nb::dict>(request.attr("states")))
    options.ports.states.emplace_back(FromBytes(input), FromBytes(output));
  if (const nb::object quality = request.attr("quality"); !quality.is_none())
    options.quality = nb::cast<double>(quality);
  ReadNumbers(request.attr("shapes"), options.ports.shapes);
  ReadNumbers(request.attr("constants"), options.ports.constants);
  for (const nb::handle name : request.attr("kept_outputs"))
    options.ports.kept_outputs.push_back(FromBytes(name));
  ReadNumbers(request.attr("initial_values"), options.initial_state.values);
  for (const nb::handle path : request.attr("initial_files"))
    options.initial_state.files.push_back(FromBytes(path));
  for (const auto [input, axis] :
       nb::cast<nb::dict>(request.attr("time_axes"))) {
    options.ports.time_axes.emplace_back(
        FromBytes(input),
        axis.is_none() ? std::nullopt : std::optional(nb::cast<int>(axis)));
  }
  return options;
}

CompressOptions ToCompressOptions(nb::handle request) {
  CompressOptions options;
  const auto to_type = [](nb::handle name) {
    return ValueOrRaise(ParseType(nb::cast<std::string>(name)));
  };
  options.type = to_type(request.attr("dtype"));
  for (const auto [layer, name] :
       nb::cast<nb::dict>(request.attr("layer_dtypes")))
    options.layer_types[FromBytes(layer)] = to_type(name);
  if (const nb::object block = request.attr("block"); !block.is_none())
    options.block = Choose("block", block, kBlockShapes);
  options.sparsity = nb::cast<double>(request.attr("sparsity"));
  if (const nb::object db = request.attr("min_snr"); !db.is_none())
    options.min_snr_db = nb::cast<double>(db);
  if (const nb::object isa = request.attr("isa"); !isa.is_none())
    options.isa = Choose("isa", isa, kIsaKinds);
  options.keep_diagonal = nb::cast<bool>(request.attr("keep_diagonal"));
  return options;
}

AudioOptions ToAudioOptions(nb::handle audio) {
  const auto choose = [&](const char* keyword, const auto& choices,
                          auto& option) {
    if (const nb::object name = audio.attr(keyword); !name.is_none())
      option = Choose(keyword, name, choices).second;
  };
  AudioOptions options;
  options.sample_rate =
      nb::cast<std::optional<double>>(audio.attr("sample_rate"));
  options.frame = nb::cast<std::optional<int>>(audio.attr("frame"));
  options.hop = nb::cast<std::optional<int>>(audio.attr("hop"));
  options.delay = nb::cast<std::optional<int>>(audio.attr("delay"));
  options.fft_size = nb::cast<std::optional<int>>(audio.attr("fft"));
  options.mel_range = nb::cast<std::optional<std::pair<double, double>>>(
      audio.attr("mel_range"));
  choose("window", kWindows, options.window);
  choose("features", kFeatures, options.features);
  choose("synthesis", kSyntheses, options.synthesis);
  return options;
}

ConvertOptions ToConvertOptions(nb::handle request) {
  ConvertOptions options;
  options.audio = ToAudioOptions(request.attr("audio"));
  options.compression = ToCompressOptions(request);
  if (const nb::object source = request.attr("source");
      nb::isinstance<ImportedGraph>(source)) {
    options.source.weights = "the model";
  } else {
    options.source = ToSourceOptions(source);
  }
  if (const nb::object data = request.attr("calibrate");
      nb::isinstance<nb::list>(data)) {
    for (const nb::handle path : data)
      options.calibration.push_back(FromBytes(path));
  } else if (!data.is_none()) {
    options.calibration = {
        ReadSource(data, "calibrate", options.calibration_in_memory)};
  }
  options.output = FromBytes(request.attr("output"));
  options.emit_c = nb::cast<bool>(request.attr("emit_c"));
  return options;
}

// Reads a Source, and checks that `output` may be written.
ImportedGraph ImportSource(nb::handle source, const nb::bytes& output) {
  ConvertOptions options;
  options.source = ToSourceOptions(source);
  options.output = FromBytes(output);
  ImportedGraph imported =
      ValueOrRaise(CallWithoutGil([&] { return Import(options.source); }));
  RaiseIfError(CheckOutput(options, imported.files));
  RaiseIfError(CheckWritable(options.output));
  return imported;
}

// Takes a Request of sparse_matmul/_convert.py, and returns the report. Passes
// each piece of the progress display to `show`. If that or a signal handler
// raises an exception, the conversion stops and writes nothing.
nb::bytes ConvertRequest(nb::handle request, const nb::callable& show) {
  const nb::object source = request.attr("source");
  const auto* imported = nb::isinstance<ImportedGraph>(source)
                             ? nb::cast<const ImportedGraph*>(source)
                             : nullptr;
  const ConvertOptions options = ToConvertOptions(request);
  std::ostringstream report;
  std::ostringstream unshown;
  std::exception_ptr raised;
  absl::Status status;
  const auto flush = [&] {
    const std::string text = unshown.str();
    unshown.str("");
    if (!text.empty()) show(ToBytes(text));
  };
  {
    WithoutGil released;
    ProgressPrinter printer(unshown);
    const auto progress = [&](absl::string_view task, int percent) {
      printer.Show(task, percent);
      try {
        released.CallPython(flush);
        return absl::OkStatus();
      } catch (const nb::python_error&) {
        raised = std::current_exception();
        return absl::CancelledError();
      }
    };
    status = imported == nullptr
                 ? Convert(options, report, progress)
                 : ConvertImported(*imported, options, report, progress);
  }
  flush();  // The end of a line that was cut short.
  if (raised) std::rethrow_exception(raised);
  RaiseIfError(status);
  return ToBytes(report.str());
}

}  // namespace

void BindConvert(nb::module_& module) {
  module.def("convert", ConvertRequest);
  module.def("import_graph", ImportSource);
  module.def("check_matrix_shape", [](const std::vector<int64_t>& shape,
                                      const std::string& argument) {
    RaiseIfError(InContext(argument, ShapeAsMatrix(shape).status()));
  });
}

}  // namespace sparse_matmul::internal
