from django.urls import include, path

from learning.views import digest, home, memories, memory, metrics, projects, session, sessions, sharing, status

of_session = [
    path("calls/<int:pk>", session.call, name="call"),
    path("feedback/<int:pk>", session.feedback, name="feedback"),
    path("related", session.related, name="related"),
    path("label", session.label, name="label"),
    path("transcript", session.transcript, name="transcript"),
    path("download", session.download, name="download"),
    path("forget", session.forget, name="forget-session"),
]
of_project = [
    path("map", projects.map_folder, name="map-folder"),
    path("unmap", projects.unmap, name="unmap-folder"),
    path("merge", projects.merge, name="merge-projects"),
    path("apart", projects.keep_apart, name="keep-apart"),
    path("separate", projects.separate, name="separate-folder"),
    path("leave", sharing.leave, name="leave-project"),
    path("ignore", projects.ignore, name="ignore-project"),
    path("share", sharing.share, name="share"),
    path("forget", projects.forget, name="forget-project"),
]
urlpatterns = [
    path("", home.page, name="home"),
    path("welcome", home.welcome, name="welcome"),
    path("progress", home.progress, name="progress"),
    path("review", memories.review, name="review"),
    path("reader", memories.answer_offer, name="reader"),
    path("memories", memories.active, name="memories"),
    path("memories.md", memories.export, name="export-memories"),
    path("memories/add", memories.add, name="add-memory"),
    path("memories/dismiss", memories.dismiss_many, name="dismiss-many"),
    path("memories/undo", memories.undo_action, name="undo"),
    path("memories/<int:pk>", memory.page, name="memory"),
    path("memories/<int:pk>/<action>", memory.change, name="change-memory"),
    path("sessions", sessions.page, name="sessions"),
    path("sessions/<sid>/", include(of_session)),
    path("sessions/<sid>", session.page, name="session"),
    path("projects", projects.index, name="projects"),
    path("projects/<slug>", projects.page, name="project"),
    path("projects/<slug>/", include(of_project)),
    path("ignored", projects.ignore_folder, name="ignore-folder"),
    path("invitations/<int:pk>", sharing.answer_invitation, name="invitation"),
    path("metrics", metrics.page, name="metrics"),
    path("digest", digest.page, name="digest"),
    path("status", status.page, name="status"),
    path("status/retry", status.retry, name="retry"),
    path("devices/<int:pk>/revoke", status.revoke, name="revoke"),
]
