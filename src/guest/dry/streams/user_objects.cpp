#include "guest/dry/streams/graph.hpp"
#include "guest/dry/streams/handles.hpp"

namespace launchcheck::dry {
namespace {

constexpr unsigned kDestructorIsNotSynchronized = 1;
constexpr unsigned kMoveReferences = 1;

/// The program's hold on a user object. Graphs share `life`, whose end runs the program's destructor.
struct UserObject {
  std::weak_ptr<void> life;
  std::shared_ptr<void> held;
  std::size_t references = 0;
};

int create_user_object(UserObject** out, void* data, void (*destroy)(void*), unsigned references, unsigned flags) {
  if (out == nullptr || destroy == nullptr || references == 0 || flags != kDestructorIsNotSynchronized) {
    return kInvalidValue;
  }
  UserObject* const object = Handles<UserObject>::add();
  object->held = {object, [=](void* handle) {
                    Handles<UserObject>::remove(handle);
                    without_lock([&] { destroy(data); });
                  }};
  object->life = object->held;
  object->references = references;
  return hand_back(out, object);
}

int retain_user_object(UserObject* object, unsigned count) {
  if (Handles<UserObject>::find(object) == nullptr || count == 0) return kInvalidValue;
  object->held = object->life.lock();
  object->references += count;
  return kSuccess;
}

int release_user_object(UserObject* object, unsigned count) {
  if (Handles<UserObject>::find(object) == nullptr || count == 0 || count > object->references) return kInvalidValue;
  object->references -= count;
  if (object->references == 0) object->held.reset();
  return kSuccess;
}

int retain_in_graph(Graph* graph, UserObject* object, unsigned count, unsigned flags) {
  if (Handles<Graph>::find(graph) == nullptr || Handles<UserObject>::find(object) == nullptr) return kInvalidValue;
  if (count == 0 || flags > kMoveReferences) return kInvalidValue;
  graph->user_objects.insert(graph->user_objects.end(), count, object->life.lock());
  return flags == kMoveReferences ? release_user_object(object, count) : kSuccess;
}

int release_in_graph(Graph* graph, UserObject* object, unsigned count) {
  if (Handles<Graph>::find(graph) == nullptr || Handles<UserObject>::find(object) == nullptr) return kInvalidValue;
  const std::shared_ptr<void> life = object->life.lock();
  auto& references = graph->user_objects;
  if (count == 0 || std::ranges::count(references, life) < count) return kInvalidValue;
  for (unsigned i = 0; i < count; ++i) references.erase(std::ranges::find(references, life));
  return kSuccess;
}

}  // namespace

std::vector<StandIn> user_object_calls() {
  return {
      call<create_user_object>("cudaUserObjectCreate"),     call<retain_user_object>("cudaUserObjectRetain"),
      call<release_user_object>("cudaUserObjectRelease"),   call<retain_in_graph>("cudaGraphRetainUserObject"),
      call<release_in_graph>("cudaGraphReleaseUserObject"),
  };
}

}  // namespace launchcheck::dry
