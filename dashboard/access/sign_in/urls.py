from django.urls import path

from dashboard.access.sign_in import account, links, views

app_name = "access"
urlpatterns = [
    path("sign-in", views.PasswordSignIn.as_view(), name="sign-in"),
    path("sign-in/link/<str:secret>", links.follow_link, name="link"),
    path("sign-in/oidc", views.single_sign_on, name="oidc"),
    path("sign-in/oidc/callback", views.single_sign_on, {"callback": True}, name="oidc-callback"),
    path("sign-out", account.sign_out, name="sign-out"),
    path("password", account.ChangePassword.as_view(), name="password"),
]
