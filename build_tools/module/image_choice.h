// Which images a module has, and whether each is taken ready or compiled.
#pragma once

#include <string>
#include <vector>

#include "build_tools/module/supply.h"

namespace devbin {

struct ChosenImage {
  ImageJob job;
  Offer offer;

  bool is_compiled() const { return offer.images.empty(); }
};

struct ImageChoice {
  std::vector<ChosenImage> images;
  std::vector<std::string> notes;
};

class ImageChooser {
 public:
  /// `library` is for messages. `call` has its mode and targets settled, and must outlive it.
  ImageChooser(const TargetMap& map, const Call& call, CallStage stage, std::string library);

  const Supply& supply() const { return supply_; }

  /// Throws, with every image that can be neither taken nor compiled. The toolchain is asked only
  /// about the targets that have to be compiled.
  ImageChoice choose_all(const std::vector<Request>& requests, Toolchains& toolchains) const;

  /// One of those images again, as things stand when it is built.
  ChosenImage choose_one(const Target& target, const std::string& variant) const;

 private:
  ChosenImage consider(const Target& target, const std::string& variant) const;
  std::vector<ChosenImage> consider_variants(const Target& target) const;
  std::vector<ChosenImage> unrequested_images(bool takes_all,
                                              std::vector<std::string>& notes) const;
  void reject_what_cannot_be_compiled(const std::vector<ChosenImage>& lacking) const;

  const TargetMap& map_;
  const Call& call_;
  std::string library_;
  Supply supply_;
};

/// "sm_90", or "sm_90@tile64".
std::string image_label(const ImageJob& job);

/// One line for each verdict, with the images that it is about.
std::vector<std::string> group_by_verdict(const std::vector<ChosenImage>& images);

}  // namespace devbin
