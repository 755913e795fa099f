"""The dashboard and the admin."""

from django.urls import include, path

from learning.admin.site import site as admin_site

urlpatterns = [
    path("", include("sessions_app.accounts.sign_in")),
    path("", include("learning.views.urls")),
    path("admin/", admin_site.urls),
]
